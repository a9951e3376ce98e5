package agent

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// fake configures a scripted ACP agent. Its traits decide how it starts, and
// the last line of a prompt how it answers.
func fake(traits ...string) Config {
	return Config{Command: append([]string{must(os.Executable()), "fake"}, traits...)}
}

type fakeAgent struct {
	traits  []string
	in      *bufio.Scanner
	opening []string // the messages before the first prompt
}

type fakeMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Prompt []struct{ Text string }
		Value  string
	}
	Result json.RawMessage
}

func runFake(traits []string) {
	f := &fakeAgent{traits: traits, in: bufio.NewScanner(os.Stdin)}
	f.in.Buffer(nil, 1<<24)
	for {
		f.handle(f.next())
	}
}

func (f *fakeAgent) has(trait string) bool { return slices.Contains(f.traits, trait) }

func (f *fakeAgent) next() (m fakeMessage) {
	if !f.in.Scan() || json.Unmarshal(f.in.Bytes(), &m) != nil {
		os.Exit(0)
	}
	return m
}

func (m fakeMessage) answer(result string) { fmt.Printf(`{"id":%s,"result":%s}`+"\n", m.ID, result) }
func (m fakeMessage) stop(reason string)   { m.answer(`{"stopReason":"` + reason + `"}`) }
func (m fakeMessage) fail(code int, text string) {
	fmt.Printf(`{"id":%s,"error":{"code":%d,"message":"Error","data":{"details":%q}}}`+"\n", m.ID, code, text)
}

func sendUpdate(fields string) {
	fmt.Printf(`{"method":"session/update","params":{"update":{%s}}}`+"\n", fields)
}

func sendText(text string) {
	sendUpdate(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + string(must(json.Marshal(text))) + `}`)
}

func (f *fakeAgent) handle(m fakeMessage) {
	if m.Method == "session/prompt" {
		f.prompt(m)
		return
	}
	f.opening = append(f.opening, f.in.Text())
	switch {
	case m.ID == nil:
	case f.has("hang"):
		time.Sleep(time.Hour)
	case f.has("logged-out") && m.Method == "session/new":
		m.fail(-32000, "no account")
	case m.Method == "initialize":
		resume := map[bool]string{true: "{}", false: "null"}[f.has("resume")]
		m.answer(fmt.Sprintf(`{"protocolVersion":1,"agentInfo":{"name":"fake","version":"1.2"},"agentCapabilities":{"loadSession":%t,"mcpCapabilities":{"http":%t},"sessionCapabilities":{"resume":%s}}}`, f.has("load"), !f.has("no-http"), resume))
	case f.has("no-options") && m.Method == "session/set_config_option":
		m.fail(-32601, "Method not found")
	case f.has("forgetful") && m.Method != "session/new", m.Params.Value == "unknown":
		m.fail(-32602, "never heard of it")
	default:
		sendText("outside any turn")
		m.answer(`{"sessionId":"fresh","configOptions":[{"id":"brain","category":"model","options":[{"value":"m1"},{"group":"g","options":[{"value":"m2"}]}]}]}`)
	}
}

func (f *fakeAgent) prompt(m fakeMessage) {
	text := m.Params.Prompt[0].Text
	verb, argument, _ := strings.Cut(text[strings.LastIndex(text, "\n")+1:], " ")
	switch verb {
	case "opening":
		sendText(strings.Join(f.opening, "\n"))
	case "env":
		sendText(os.Getenv(argument))
	case "burst":
		fmt.Print(strings.Repeat(`{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"x"}}}}`+"\n", 20_000))
		fmt.Print(strings.Repeat(`{"method":"_vendor/progress"}`+"\n", 2000))
	case "huge":
		sendUpdate(withBulk(`"sessionUpdate":"agent_message_chunk","content":{"text":"BULK"}`))
	case "tool":
		sendText("Let me look.")
		sendUpdate(`"sessionUpdate":"tool_call","toolCallId":"1","title":"grep","content":[]`)
		sendText("Found it.")
	case "untidy":
		fmt.Println("not JSON")
		fmt.Println(`{"id":1,"result":{}}`)
		sendUpdate(`"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"hm"}`)
		sendText("tidy")
		m.stop("end_turn")
		sendText("late")
	case "permit", "stall":
		sendUpdate(`"sessionUpdate":"tool_call","toolCallId":"known","title":"look","kind":"read"`)
		fmt.Printf(`{"id":"p","method":"session/request_permission","params":{"toolCall":%s,"options":[`+
			`{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`+"\n",
			withBulk(argument))
		if answer := f.next().Result; verb == "permit" {
			sendText(string(answer))
		}
	case "spend":
		sendUpdate(`"sessionUpdate":"agent_message_chunk","content":{"text":""},"_meta":{"amux/notice":"forgot"}`)
		m.answer(`{"stopReason":"end_turn","usage":{"inputTokens":600,"cachedReadTokens":400,"outputTokens":20,"thoughtTokens":30,"totalTokens":1050}}`)
		return
	case "crash":
		sendText("partial")
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 3000), "fatal: bad key ", os.Getenv("OWN"))
		os.Exit(3)
	case "fail":
		m.fail(-32603, "bad key "+os.Getenv("OWN"))
		return
	case "stop":
		m.stop(argument)
		return
	case "wait":
		sendText("waiting")
		if f.next().Method == "session/cancel" {
			m.stop("cancelled")
		}
		return
	case "ignore":
		sendText("working")
		time.Sleep(time.Hour)
	case "spawn": // this process and its child hold a FIFO open, and neither minds the end of its input
		sleeper := exec.Command("sleep", "3600")
		sleeper.Stdout = must(os.OpenFile(argument, os.O_WRONLY, 0))
		sleeper.SysProcAttr = &syscall.SysProcAttr{Setsid: runtime.GOOS == "linux"} // as an agent's shell does
		must(0, sleeper.Start())
		fallthrough
	case "deaf":
		m.stop("end_turn")
		time.Sleep(time.Hour)
	default:
		sendText(text)
	}
	m.stop("end_turn")
}

func withBulk(text string) string {
	if before, after, found := strings.Cut(text, "BULK"); found {
		return before + strings.Repeat("x", 11<<20) + after
	}
	return text
}
