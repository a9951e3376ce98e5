package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

// The most of a server's list of tools that amux reads.
const (
	maxListedPages = 500
	maxListedTools = 5000
	maxListBytes   = 4 << 20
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
	if l.pages > maxListedPages || l.tools > maxListedTools || l.bytes > maxListBytes {
		l.tooLong = fmt.Errorf("its list of tools goes on past %d pages, %d tools or %d MiB; have the server offer fewer",
			maxListedPages, maxListedTools, maxListBytes>>20)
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

// maxToolName leaves room for the prefix that agents add, within the 64 characters that models allow.
const maxToolName = 50

// maxToolBytes is how long one tool's definition may be, as JSON. Every request to the model carries it.
const maxToolBytes = 32 << 10

// A toolList is a server's tools as agents can take them.
type toolList struct {
	tools   []Tool
	bytes   int      // of their definitions
	leftOut []string // each names a tool and says why
}

var (
	notInName    = regexp.MustCompile(`[^a-z0-9_]`)
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// adapt renames the tools that the config allows. It leaves out any that a model
// would refuse, because one such tool fails every request that offers it.
func (s *server) adapt(listed []sdk.Tool) (list toolList) {
	leaveOut := func(name, why string) {
		list.leftOut = append(list.leftOut, s.mask(fmt.Sprintf("%.80q (%s)", name, why)))
	}
	for _, tool := range listed {
		if len(s.config.Tools) > 0 && !slices.Contains(s.config.Tools, tool.Name) {
			continue
		}
		name := notInName.ReplaceAllString(strings.ToLower(s.name+"_"+tool.Name), "_")
		schema, _ := json.Marshal(tool.InputSchema) // it was just decoded from JSON
		schema = []byte(s.mask(string(schema)))
		definition := sdk.NewToolWithRawSchema(name, s.mask(tool.Description), schema)
		definition.Annotations = tool.Annotations
		encoded, _ := json.Marshal(definition) // a schema that masking broke is left out below
		switch {
		case len(encoded) > maxToolBytes:
			leaveOut(tool.Name, fmt.Sprintf("its description and schema are over %d KiB", maxToolBytes>>10))
		case len(name) > maxToolName:
			leaveOut(tool.Name, fmt.Sprintf("with the server's name it is over %d characters", maxToolName))
		case tool.Execution != nil && tool.Execution.TaskSupport == sdk.TaskSupportRequired:
			leaveOut(tool.Name, "it runs only as an MCP task")
		case !isPlainObject(schema):
			leaveOut(tool.Name, "models refuse its schema")
		default:
			list.bytes += len(encoded)
			list.tools = append(list.tools, Tool{Definition: definition, server: s, ownName: tool.Name})
		}
	}
	for _, wanted := range s.config.Tools {
		if !slices.ContainsFunc(listed, func(tool sdk.Tool) bool { return tool.Name == wanted }) {
			leaveOut(wanted, "the server has no such tool")
		}
	}
	return list
}

// isPlainObject reports whether a schema is an object with simply named properties, and no alternatives at the top.
func isPlainObject(schema []byte) bool {
	var top struct {
		Type                           string
		Properties                     map[string]json.RawMessage
		OneOf, AnyOf, AllOf, Not, Enum json.RawMessage
	}
	if json.Unmarshal(schema, &top) != nil || top.Type != "object" ||
		slices.Concat(top.OneOf, top.AnyOf, top.AllOf, top.Not, top.Enum) != nil {
		return false
	}
	for name := range top.Properties {
		if !propertyName.MatchString(name) {
			return false
		}
	}
	return true
}

// textOf turns a result into text. Agents disagree on all other content, and some
// would give a model the base64, so each such part becomes a line that names it.
func textOf(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case sdk.TextContent:
			parts = append(parts, c.Text)
		case sdk.ImageContent:
			parts = append(parts, fmt.Sprintf("[an image (%s), which amux does not pass on]", c.MIMEType))
		case sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[a link to %s: %s]", c.Name, c.URI))
		case sdk.EmbeddedResource:
			if resource, isText := c.Resource.(sdk.TextResourceContents); isText {
				parts = append(parts, resource.Text)
			} else {
				parts = append(parts, "[a binary file, which amux does not pass on]")
			}
		default:
			parts = append(parts, "[content that is not text, which amux does not pass on]")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // or a key that holds "&" would not be masked
		_ = encoder.Encode(result.StructuredContent)
		return strings.TrimSpace(encoded.String())
	}
	return strings.Join(parts, "\n")
}
