package supervisor

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// The first versions of Landlock that can stop these.
const (
	TruncateABI = 3
	SignalABI   = 6
)

// versions are the ABIs from 1 on. Later ones add nothing that the seccomp filter does not refuse.
var versions = []landlock.Config{landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6}

const (
	readAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileAccess is all that applies to a file that is not a folder.
	fileAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	// semaphoreAccess lets sem_open work, which Python's multiprocessing needs. It lists no names.
	semaphoreAccess = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSMakeReg | ll.AccessFSRemoveFile
)

// ABI returns the kernel's version of Landlock, or 0 if no command can be confined here.
func ABI() int {
	version, err := ll.LandlockGetABIVersion()
	if _, known := architectures[runtime.GOARCH]; err != nil || !known {
		return 0
	}
	return version
}

// Rules are what a command may use.
type Rules struct {
	ABI                   int // the version of Landlock to enforce; 0 confines nothing
	Read, Write           []string
	Network, SharedMemory bool

	Broker      bool     // without it, modes and times are open to change, and nothing is Guarded
	Guarded     []string // folders in which no .git can be made or changed
	HideSecrets bool     // nor a .env file, and neither can be read
	UserHooks   []string // as guarded.UserHooks returns them
}

// enforce confines every thread of this process, or fails. It never settles for less than r.ABI.
func (r Rules) enforce() error {
	if r.ABI == 0 {
		return nil
	}
	if err := r.restrictFiles(); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if err := r.filter().install(); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

// restrictFiles also sets no_new_privs, and bars signals and ptrace to processes outside.
func (r Rules) restrictFiles() error {
	config := versions[min(r.ABI, len(versions))-1]
	config.HandledAccessNet = 0 // it goes by port, and misses MPTCP; the filter decides on sockets
	var rules []landlock.Rule
	allow := func(access landlock.AccessFSSet, paths ...string) {
		for _, path := range paths {
			access := access & config.HandledAccessFS
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				access &= fileAccess
			}
			rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
		}
	}
	allow(readAccess, r.Read...)
	never := landlock.AccessFSSet(ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	if len(r.Guarded) > 0 {
		never |= ll.AccessFSMakeSock // bind would make one without the broker
	}
	allow(config.HandledAccessFS&^never, r.Write...)
	if r.SharedMemory {
		allow(semaphoreAccess, "/dev/shm")
	}
	return config.Restrict(rules...)
}

// dropCapabilities matters to root, who could otherwise read amux's environment
// in spite of Landlock. With no_new_privs, no exec brings them back.
func dropCapabilities() error {
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(none)), 0); errno != 0 {
		return errno
	}
	return nil
}
