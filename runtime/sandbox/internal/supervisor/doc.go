// Package supervisor is the first process of a sandbox on Linux. It confines
// itself, starts the command, makes for it the system calls that Landlock cannot
// judge, and in the end kills all that the command left.
//
// Go cannot run code between fork and exec, so the supervisor is the calling
// program started again under another name. This package's init takes over such a
// process, which spares each command the rest of amux's start-up, and works in
// every program that imports the sandbox.
package supervisor
