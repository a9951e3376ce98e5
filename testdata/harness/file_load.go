package harness

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// TurnWithFile runs one turn of a chat whose message brings a file.
func (f *Fleet) TurnWithFile(chat, name string, data []byte) {
	f.answer(object{"chat": chat, "text": "Look.", "files": []object{{"name": name, "data": data}}}, func(*turn) {})
}

// HubPeakMB is the most resident memory that the hub has had. It needs Linux.
func (f *Fleet) HubPeakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.hub.Process.Pid))
	if err != nil {
		f.b.Skip(err)
	}
	kb, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	f.check(err)
	return kb * 1024 / 1e6
}
