// Package servers runs the real llama.cpp and Ollama servers on loopback, for
// tests. They serve a tiny model that this package builds, so nothing is downloaded.
package servers

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Llama starts llama-server with a context of that many tokens, and returns its base URL.
func Llama(t *testing.T, context int) string {
	s := newServer(t)
	s.start("llama-server", "--model", "model.gguf", "--alias", Model, "--ctx-size", strconv.Itoa(context),
		"--host", "127.0.0.1", "--port", s.port, "--threads", "1", "--offline")
	return s.baseURL()
}

// Ollama starts Ollama with a context of that many tokens, and returns its base URL.
func Ollama(t *testing.T, context int) string {
	s := newServer(t)
	s.env = append(s.env, "OLLAMA_HOST=127.0.0.1:"+s.port, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(context))
	s.write("Modelfile", fmt.Appendf(nil, "FROM ./model.gguf\nPARAMETER num_thread 1\nTEMPLATE \"\"\"%s\"\"\"\n", ollamaTemplate))
	s.start("ollama", "serve")
	if out, err := s.command("ollama", "create", Model).CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, out)
	}
	return s.baseURL()
}

// A server has a folder with the model in it, which is also its home, and a free port.
type server struct {
	t         *testing.T
	dir, port string
	env       []string
}

func newServer(t *testing.T) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := &server{t: t, dir: t.TempDir(), port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	s.write("model.gguf", modelFile())
	return s
}

func (s *server) baseURL() string { return "http://127.0.0.1:" + s.port + "/v1" }

func (s *server) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(s.dir, name), data, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Env = s.dir, s.env
	// SIGTERM lets Ollama end the process that holds the model.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	return command
}

// start returns once the server answers. It runs until the test ends, and its log is the test's.
func (s *server) start(program string, args ...string) {
	command := s.command(program, args...)
	command.Stdout, command.Stderr = s.t.Output(), s.t.Output()
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait() // it is ended by a signal
	}()
	s.t.Cleanup(func() { <-exited })
	for deadline := time.After(2 * time.Minute); !s.ready(); {
		select {
		case <-exited:
			s.t.Fatalf("%s exited", program)
		case <-deadline:
			s.t.Fatalf("%s does not answer", program)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *server) ready() bool {
	response, err := http.Get(s.baseURL() + "/models")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
