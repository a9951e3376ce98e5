//go:build linux && !amd64

package supervisor

// sysRenameat is arm64's number. Some architectures that the sandbox does not run on have none.
const sysRenameat = 38

func olderHandlers() map[uint32]handler { return nil }
