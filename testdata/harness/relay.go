package harness

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"os"
	"strings"
)

// relayCommand is the stand-in agent's program, as config.yaml names it.
const relayCommand = "standin-agent"

// A launch is how amux started an agent process.
type launch struct {
	Env map[string]string
	Dir string
}

// relay is that program. It reports its launch to the harness at the address in
// its argument, then passes ACP both ways. When the harness hangs up, it crashes.
func relay() {
	conn, err := net.Dial("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	l := launch{Env: map[string]string{}}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		l.Env[name] = value
	}
	if l.Dir, err = os.Getwd(); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(conn).Encode(l); err != nil {
		log.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	log.Fatal("the stand-in agent crashed")
}
