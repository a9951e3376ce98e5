package sandbox

import (
	"fmt"
	"strings"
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
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
`

// seatbeltNetwork allows TCP and UDP, name lookups, and the service that checks certificates.
const seatbeltNetwork = `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow sysctl-read (sysctl-name-prefix "net.routetable"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

// seatbelt returns the arguments that make macOS's sandbox-exec enforce p. Paths
// go in as parameters, so that no name can be read as part of the profile.
func (p policy) seatbelt() (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	if p.network {
		profile.WriteString(seatbeltNetwork)
	}
	allow := func(operations string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprint("PATH", len(args))
			args = append(args, "-D"+name+"="+path)
			fmt.Fprintf(&profile, "(allow %s (subpath (param %q)))\n", operations, name)
		}
	}
	allow("file-read* file-map-executable", p.read)
	allow("file-read* file-map-executable file-write*", p.write)
	return append(args, "-p", profile.String(), "--")
}
