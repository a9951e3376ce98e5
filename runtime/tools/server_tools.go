package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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
	malformed           []string // the names of the tools that the SDK cannot decode
}

// A catalog is what a server offers, as it describes it.
type catalog struct {
	tools        []sdk.Tool
	malformed    []string // the names of its other tools
	instructions string
}

type listingKey struct{}

// listTools reads a server's pages of tools to their end, or until it has all the wanted ones, if any are named.
func listTools(ctx context.Context, server *client.Client, wanted []string) (catalog, error) {
	var tools []sdk.Tool
	read, missing := &listing{}, slices.Clone(wanted)
	ctx = context.WithValue(ctx, listingKey{}, read)
	for request := (sdk.ListToolsRequest{}); ; {
		page, err := server.ListToolsByPage(ctx, request)
		if read.tooLong != nil {
			return catalog{}, read.tooLong
		} else if err != nil {
			return catalog{}, err
		}
		tools = append(tools, page.Tools...)
		for _, tool := range page.Tools {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == tool.Name })
		}
		if request.Params.Cursor = page.NextCursor; page.NextCursor == "" || len(wanted) > 0 && len(missing) == 0 {
			return catalog{tools: tools, malformed: read.malformed}, nil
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

// withoutMalformed returns a page without the tools for which the SDK would refuse all of it.
func (l *listing) withoutMalformed(page json.RawMessage) json.RawMessage {
	var rest struct {
		Tools      []json.RawMessage `json:"tools"`
		NextCursor string            `json:"nextCursor,omitempty"`
	}
	if json.Unmarshal(page, &rest) != nil {
		return page
	}
	rest.Tools = slices.DeleteFunc(rest.Tools, func(tool json.RawMessage) bool {
		if json.Unmarshal(tool, &sdk.Tool{}) == nil {
			return false
		}
		var named struct{ Name string }
		_ = json.Unmarshal(tool, &named) // it may have no name either
		l.malformed = append(l.malformed, named.Name)
		return true
	})
	page, _ = json.Marshal(rest) // it was just decoded from JSON
	return page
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
	if err := read.add(response.Result); err != nil {
		return nil, err
	}
	response.Result = read.withoutMalformed(response.Result)
	return response, nil
}

// The SDK's transports, with those limits. They embed the concrete types, whose other methods the SDK looks for.
type (
	stdioLink  struct{ *transport.Stdio }
	httpLink   struct{ *transport.StreamableHTTP }
	streamLink struct{ *transport.SSE }
)

func (l stdioLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendWithinLimits(ctx, l.Stdio, request)
}

func (l httpLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendWithinLimits(ctx, l.StreamableHTTP, request)
}

func (l streamLink) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	return sendWithinLimits(ctx, l.SSE, request)
}

// maxToolName leaves room for the prefix that agents add, within the 64 characters that models allow.
const maxToolName = 50

// maxToolBytes is how long one tool's definition may be, as JSON. Every request to the model carries it.
const maxToolBytes = 32 << 10

// maxInstructionBytes is how much of a server's instructions the model is given.
const maxInstructionBytes = 8 << 10

// A toolList is a server's tools as agents can take them.
type toolList struct {
	tools   []Tool
	bytes   int      // of their definitions
	leftOut []string // each names a tool and says why
	// instructions go after the description of its first tool, the one place that every agent shows its model.
	instructions string
}

var notInName = regexp.MustCompile(`[^a-z0-9_]`)

// adapt renames the tools that the config allows. It leaves out any that a model
// would refuse, because one such tool fails every request that offers it.
func (s *server) adapt(offer catalog) (list toolList) {
	leaveOut := func(name, why string) {
		list.leftOut = append(list.leftOut, fmt.Sprintf("%.80q (%s)", s.mask(name), s.mask(why)))
	}
	allowed := func(name string) bool { return len(s.config.Tools) == 0 || slices.Contains(s.config.Tools, name) }
	list.instructions = s.quoteInstructions(offer.instructions)
	list.bytes = len(list.instructions)
	for _, tool := range offer.tools {
		if !allowed(tool.Name) {
			continue
		}
		name, description := s.rename(tool, list.tools)
		arguments := renameArguments(&tool.InputSchema)
		schema, refused := repairSchema(tool.InputSchema)
		schema = []byte(s.mask(string(schema)))
		definition := sdk.NewToolWithRawSchema(name, s.mask(description), schema)
		definition.Annotations = tool.Annotations
		encoded, _ := json.Marshal(definition) // a schema that masking broke is left out below
		switch {
		case len(encoded) > maxToolBytes:
			leaveOut(tool.Name, fmt.Sprintf("its description and schema are over %d KiB", maxToolBytes>>10))
		case tool.Execution != nil && tool.Execution.TaskSupport == sdk.TaskSupportRequired:
			leaveOut(tool.Name, "it runs only as an MCP task")
		case refused != nil:
			leaveOut(tool.Name, "models refuse its schema: "+refused.Error())
		case !json.Valid(schema):
			leaveOut(tool.Name, "its schema holds a key")
		default:
			list.bytes += len(encoded)
			list.tools = append(list.tools, Tool{Definition: definition, server: s, ownName: tool.Name, ownArguments: arguments})
		}
	}
	for _, name := range offer.malformed {
		if allowed(name) {
			leaveOut(name, "its definition is not valid MCP")
		}
	}
	for _, wanted := range s.config.Tools {
		isWanted := func(tool sdk.Tool) bool { return tool.Name == wanted }
		if !slices.ContainsFunc(offer.tools, isWanted) && !slices.Contains(offer.malformed, wanted) {
			leaveOut(wanted, "the server has no such tool")
		}
	}
	return list
}

// Server returns the name of the server that has the tool.
func (t Tool) Server() string { return t.server.name }

// rename returns a name that models take, and the description to go with it. They take only short ones in ASCII.
// So one that is long, in another script, or like that of an earlier tool ends in a checksum, and begins the description.
func (s *server) rename(tool sdk.Tool, earlier []Tool) (name, description string) {
	name = notInName.ReplaceAllString(strings.ToLower(s.name+"_"+tool.Name), "_")
	taken := slices.ContainsFunc(earlier, func(other Tool) bool { return other.Definition.Name == name && other.ownName != tool.Name })
	if utf8.RuneCountInString(tool.Name) == len(tool.Name) && len(name) <= maxToolName && !taken {
		return name, tool.Description
	}
	ending := checksum(tool.Name)
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '_' }), "_")
	return name[:min(len(name), maxToolName-len(ending))] + ending, tool.Name + ": " + tool.Description
}

func checksum(name string) string { return fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name))) }

func (s *server) quoteInstructions(text string) string {
	if text = s.mask(strings.TrimSpace(text)); text == "" {
		return ""
	}
	if len(text) > maxInstructionBytes {
		s.options.Log.Warn().Str("server", s.name).Int("bytes", len(text)).Msg("an MCP server's instructions were cut")
		text = strings.ToValidUTF8(text[:maxInstructionBytes], "") + "\n[amux] The rest is too long to pass on."
	}
	return fmt.Sprintf("\n\nThe server %s says of all its tools:\n%s", s.name, text)
}
