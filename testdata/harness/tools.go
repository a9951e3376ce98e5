package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	sdk "github.com/mark3labs/mcp-go/mcp"
)

const maxResult = 40 << 10

// tools is amux's MCP server, as it was given to an agent.
type tools struct{ url, credential string }

// An httpStatus is a refusal that came before MCP was spoken.
type httpStatus int

func (s httpStatus) Error() string { return http.StatusText(int(s)) }

// statusErrors is a transport that keeps the status, which the MCP client would put into words.
type statusErrors struct{}

func (statusErrors) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusRequestEntityTooLarge) {
		return nil, errors.Join(httpStatus(response.StatusCode), response.Body.Close())
	}
	return response, err
}

// use runs f on a new connection.
func (t tools) use(f func(context.Context, *client.Client) error) error {
	if address, err := url.Parse(t.url); err != nil || address.Hostname() != "127.0.0.1" {
		return fmt.Errorf("the agent has no MCP server on loopback, but %q", t.url)
	}
	headers := map[string]string{}
	if t.credential != "" {
		headers["Authorization"] = "Bearer " + t.credential
	}
	c, err := client.NewStreamableHttpClient(t.url,
		transport.WithHTTPHeaders(headers), transport.WithHTTPBasicClient(&http.Client{Transport: statusErrors{}}))
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := c.Start(ctx); err != nil {
		return err
	}
	hello := sdk.InitializeParams{ProtocolVersion: "2025-11-25", ClientInfo: sdk.Implementation{Name: relayCommand, Version: "1"}}
	if _, err := c.Initialize(ctx, sdk.InitializeRequest{Params: hello}); err != nil {
		return err
	}
	return f(ctx, c)
}

func (t tools) list() (listed *sdk.ListToolsResult, err error) {
	err = t.use(func(ctx context.Context, c *client.Client) (err error) {
		listed, err = c.ListTools(ctx, sdk.ListToolsRequest{})
		return err
	})
	return listed, err
}

// call returns the tool's JSON, which has the key "error" if it is a refusal.
// A result that breaks a rule that holds for every result is an error.
func (t tools) call(name string, arguments object) (value object, err error) {
	err = t.use(func(ctx context.Context, c *client.Client) error {
		result, err := c.CallTool(ctx, sdk.CallToolRequest{Params: sdk.CallToolParams{Name: name, Arguments: arguments}})
		if err == nil {
			value, err = decodeResult(result)
		}
		return err
	})
	if status, ok := errors.AsType[httpStatus](err); ok {
		code := map[httpStatus]string{http.StatusUnauthorized: "not_authorized", http.StatusRequestEntityTooLarge: "too_large"}
		return object{"error": object{"code": code[status], "message": status.Error()}}, nil
	}
	return value, err
}

func decodeResult(result *sdk.CallToolResult) (value object, err error) {
	if len(result.Content) != 1 {
		return nil, fmt.Errorf("the result has %d parts", len(result.Content))
	}
	text := sdk.GetTextFromContent(result.Content[0])
	if result.StructuredContent == nil && len(text) <= maxResult { // a proxied tool's, which is only text
		return object{"text": text}, nil
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf("the result %q: %w", text, err)
	}
	switch {
	case len(text) > maxResult:
		return nil, fmt.Errorf("the result has %d bytes", len(text))
	case !reflect.DeepEqual(result.StructuredContent, value):
		return nil, errors.New("the result's text and structured content differ")
	case result.IsError != (value["error"] != nil):
		return nil, fmt.Errorf("isError is %t for %s", result.IsError, text)
	}
	return value, nil
}
