package sandbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"amux/gitops/guarded"
)

// seatbeltBase denies all that it does not name. It lists sysctls, because
// kern.procargs2 would give away another process's environment.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow ipc-posix-sem)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.bsd.dirhelper"))
`

// seatbeltNetwork allows TCP and UDP, name lookups, and the services that check certificates.
// The only Unix socket that can be connected is the resolver's.
const seatbeltNetwork = `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)) (socket-domain AF_UNIX))
(allow sysctl-read (sysctl-name-prefix "net.routetable"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SecurityServer"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

// seatbelt returns the arguments that make macOS's sandbox-exec enforce p. Paths
// go in as parameters, so that no name can be read as part of the profile.
func (p policy) seatbelt() (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	if p.network {
		profile.WriteString(seatbeltNetwork)
	}
	parameter := func(path string) string {
		name := fmt.Sprint("PATH", len(args))
		args = append(args, "-D"+name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	allow := func(operations string, paths []string) {
		for _, path := range paths {
			fmt.Fprintf(&profile, "(allow %s (subpath %s))\n", operations, parameter(path))
		}
	}
	allow("file-read* file-map-executable", p.read)
	allow("file-read* file-map-executable file-write*", p.write)
	denied := "file-write*" // which includes modes, times and attributes
	if p.hideSecrets {
		denied += " file-read-data file-map-executable"
	}
	for _, dir := range p.guarded { // a later rule wins
		folder := guarded.Open(dir, p.hideSecrets, p.userHooks...)
		inside := parameter(dir)
		fmt.Fprintf(&profile, "(deny %s (require-all (subpath %s) (regex #\"%s\")))\n", denied, inside, namesPattern(folder))
		for _, linked := range folder.Linked {
			except := ""
			if withinAny(dir, []string{linked}) {
				except = " (require-not (subpath " + inside + "))"
			}
			fmt.Fprintf(&profile, "(deny %s (require-all (subpath %s)%s))\n", denied, parameter(linked), except)
		}
		for _, hook := range folder.Hooks {
			fmt.Fprintf(&profile, "(deny file-write* (subpath %s))\n", parameter(hook))
		}
		for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
			fmt.Fprintf(&profile, "(deny file-write-unlink (literal %s))\n", parameter(above))
		}
	}
	return append(args, "-p", profile.String(), "--")
}

// namesPattern returns a regular expression for the paths with a name that folder guards. Seatbelt's has no flag to ignore case.
func namesPattern(folder guarded.Folder) string {
	translate := strings.NewReplacer(".", `\.`, "?", "[^/]", "*", "[^/]*", "[^", "[^/")
	letter := regexp.MustCompile(`[a-z]\]?`)
	names := letter.ReplaceAllStringFunc(translate.Replace(strings.Join(folder.Globs(), "|")), func(found string) string {
		if len(found) > 1 { // it ends a class already
			return strings.ToUpper(found[:1]) + found
		}
		return "[" + strings.ToUpper(found) + found + "]"
	})
	return "/(" + names + ")(/|$)"
}
