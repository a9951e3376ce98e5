package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

// The most of a server's list of tools that amux reads.
const (
	maxPages     = 500
	maxListed    = 5000
	maxListBytes = 4 << 20
)

// A listing counts what has been read of one list of tools.
type listing struct {
	pages, tools, bytes int
	tooLong             error
}

type listingKey struct{}

// listTools reads a server's pages of tools to their end, or until it has all the wanted ones, if any are named.
func listTools(ctx context.Context, server *client.Client, wanted []string) (tools []sdk.Tool, err error) {
	read, missing := &listing{}, slices.Clone(wanted)
	ctx = context.WithValue(ctx, listingKey{}, read)
	for request := (sdk.ListToolsRequest{}); ; {
		page, err := server.ListToolsByPage(ctx, request)
		if read.tooLong != nil {
			return nil, read.tooLong
		} else if err != nil {
			return nil, err
		}
		tools = append(tools, page.Tools...)
		for _, tool := range page.Tools {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == tool.Name })
		}
		if request.Params.Cursor = page.NextCursor; page.NextCursor == "" || len(wanted) > 0 && len(missing) == 0 {
			return tools, nil
		}
	}
}

// add counts a page, and refuses it if the list is then past a limit.
func (l *listing) add(page json.RawMessage) error {
	var counted struct{ Tools []struct{} }
	_ = json.Unmarshal(page, &counted) // the SDK reports a page that is malformed
	l.pages, l.tools, l.bytes = l.pages+1, l.tools+len(counted.Tools), l.bytes+len(page)
	if l.pages > maxPages || l.tools > maxListed || l.bytes > maxListBytes {
		l.tooLong = fmt.Errorf("its list of tools goes on past %d pages, %d tools or %d MiB; have the server offer fewer",
			maxPages, maxListed, maxListBytes>>20)
	}
	return l.tooLong
}

// sendWithinLimits measures a page of tools before the SDK decodes it, which takes many times its size.
func sendWithinLimits(ctx context.Context, link transport.Interface, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := link.SendRequest(ctx, request)
	if err != nil || request.Method != string(sdk.MethodToolsList) {
		return response, err
	}
	read, ok := ctx.Value(listingKey{}).(*listing)
	if !ok {
		read = &listing{}
	}
	return response, read.add(response.Result)
}

// The SDK's transports, with those limits. They embed the concrete types, whose other methods the SDK looks for.
type (
	stdioLink struct{ *transport.Stdio }
	httpLink  struct{ *transport.StreamableHTTP }
)

func (l stdioLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendWithinLimits(ctx, l.Stdio, request)
}

func (l httpLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendWithinLimits(ctx, l.StreamableHTTP, request)
}
