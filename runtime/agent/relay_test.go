package agent

import (
	"io"
	"strings"
	"testing"
)

func TestRelayMasksWhatADriverWouldQuote(t *testing.T) {
	const update = `{"method":"session/update","params":{"text":"<as it was>"}}` + "\n"
	output := update + "bad key sk-1234\n" + `{"jsonrpc":"2.0","id":7,"error":{"code":-32000,"message":"No","data":{"details":"sk-\u00312345"}}}`
	process := &Process{secrets: secretValues{"sk-1234"}, ReadWriteCloser: struct {
		io.Reader
		io.WriteCloser
	}{Reader: strings.NewReader(output)}}

	var got strings.Builder
	contains(t, process.Relay(&got).Error(), "its output ended")
	equal(t, got.String(), update+"bad key ***\n"+`{"jsonrpc":"2.0","id":7,"error":{"code":-32000,"message":"No: ***5"}}`+"\n")
}
