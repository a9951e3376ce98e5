package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
)

func TestAServerThatKnowsOnlyOneHandshakeGivesItsTools(t *testing.T) {
	for only, starts := range map[string]int32{"initialize": 1, "server/discover": 2} {
		fake := &fakeServer{tools: plainTools, only: only}
		p := proxyOf(t, map[string]*fakeServer{"a": fake})
		if problems := p.Discover(t.Context(), []string{"a"}); problems != nil || fake.starts.Load() != starts {
			t.Fatalf("%s: after %d starts, the problems are %+v", only, fake.starts.Load(), problems)
		}
		if result, err := call(t.Context(), p, "a", "echo", "{}"); err != nil || result.Text != "done" {
			t.Errorf("%s: a call ended with %+v, %v", only, result, err)
		}
	}
}

func TestAnEventStreamServesToolsOfAnyNameWithItsInstructions(t *testing.T) {
	t.Setenv("SHOP_KEY", "k-5f2a90")
	shop := mcpserver.NewMCPServer("shop", "1", mcpserver.WithInstructions("Name the branch, k-5f2a90."))
	names := []string{"查询订单", "取消订单", "найти_v2", strings.Repeat("é-a", 30)}
	for _, name := range names {
		shop.AddTool(sdk.NewTool(name), func(context.Context, sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return sdk.NewToolResultText(name), nil
		})
	}
	stream := mcpserver.NewSSEServer(shop, mcpserver.WithUseFullURLForMessageEndpoint(false))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "k-5f2a90" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		stream.ServeHTTP(w, r)
	}))
	defer web.Close()
	key := map[string]string{"Authorization": "${SHOP_KEY}"}
	p := NewProxy(ProxyOptions{Servers: Servers{
		"shop": {URL: web.URL + "/sse", Headers: key}, "locked": {URL: web.URL + "/sse"}, "lost": {URL: web.URL + "/x", Headers: key},
	}})
	defer p.Close()

	problems := p.Discover(t.Context(), []string{"shop", "locked", "lost"})
	if len(problems) != 2 || !strings.Contains(problems[0].Failure, "OAuth") || !strings.Contains(problems[1].Failure, "404") {
		t.Fatalf("the problems are %+v", problems)
	}
	var described string
	for _, tool := range p.Tools([]string{"shop"}) {
		if described += tool.Definition.Description; notInName.MatchString(tool.Definition.Name) {
			t.Errorf("a tool is called %s", tool.Definition.Name)
		}
	}
	if strings.Count(described, "Name the branch, <secret SHOP_KEY>.") != 1 {
		t.Errorf("the descriptions are %q", described)
	}
	for _, name := range names {
		if result, err := call(t.Context(), p, "shop", name, "{}"); result.Text != name || !strings.Contains(described, name) {
			t.Errorf("%s gave %+v, %v", name, result, err)
		}
	}
	dropped := p.servers["shop"].current
	web.CloseClientConnections()
	<-dropped.life.Done()
	if _, err := call(t.Context(), p, "shop", names[0], "{}"); err != nil {
		t.Errorf("after the stream had ended: %v", err)
	}
}

func TestAMalformedToolCostsOnlyItself(t *testing.T) {
	p := proxyOf(t, map[string]*fakeServer{"a": {tools: `[{"name":"bad","inputSchema":{"required":true}},{"name":"bare"}]`}})
	problems := p.Discover(t.Context(), []string{"a"})
	if len(problems) != 1 || problems[0].Offered != 1 || fmt.Sprint(problems[0].LeftOut) != `["bad" (its definition is not valid MCP)]` {
		t.Errorf("the problems are %+v", problems)
	}
}

func TestASchemaIsRepairedAtEveryDepthOrRefused(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"array"}`:                                        `{"items":{},"type":"array"}`,
		`{"anyOf":[{"type":["array","null"]}]}`:                   `{"anyOf":[{"items":{},"type":["array","null"]}]}`,
		`{"items":[{"type":"array"}]}`:                            `{"items":{},"prefixItems":[{"items":{},"type":"array"}]}`,
		`{"default":{"type":"array"},"title":null}`:               `{"default":{"type":"array"}}`,
		`{"properties":{"type":{}},"required":["type","absent"]}`: `{"properties":{"type":{}},"required":["type"]}`,
		`{"properties":[],"required":true}`:                       `{}`,
		`{"minimum":1,"exclusiveMinimum":true}`:                   `{"exclusiveMinimum":1,"minimum":1}`,
		`{"$ref":"#/properties/z"}`:                               `{"$ref":"#/properties/z"}`,
		`{"$ref":"#/$defs/Absent"}`:                               "it refers to #/$defs/Absent, which it does not hold",
		`{"items":{"type":"int"}}`:                                "int is not a type",
		`"string"`:                                                "a part of it is not a schema",
	} {
		var input sdk.ToolInputSchema
		if err := json.Unmarshal([]byte(`{"properties":{"z":{},"a":`+property+`}}`), &input); err != nil {
			t.Fatal(err)
		}
		got, err := repairSchema(input)
		if fmt.Sprint(err) != want && string(got) != `{"properties":{"z":{},"a":`+want+`},"required":[],"type":"object"}` {
			t.Errorf("%s gave %s, %v", property, got, err)
		}
	}
}

func TestStructuredContentIsGivenOnce(t *testing.T) {
	for _, c := range []struct{ texts, data, want string }{
		{"Found 1.", `{"id":9007199254740993,"by":"a\u0026b"}`, "Found 1.\n" + `{"by":"a&b","id":9007199254740993}`},
		{"", `{"n":1}`, `{"n":1}`},
		{"1", `{"pages":1}`, "1\n" + `{"pages":1}`},
		{`{ "n": 1 }`, `{"n":1}`, `{ "n": 1 }`},
		{"plain", `{"result":"plain"}`, "plain"},
		{`a|{"n":1}`, `{"result":["a",{"n":1}]}`, "a\n" + `{"n":1}`},
		{"plain", `null`, "plain"},
	} {
		result := &sdk.CallToolResult{RawStructuredContent: json.RawMessage(c.data)}
		for text := range strings.SplitSeq(c.texts, "|") {
			result.Content = append(result.Content, sdk.NewTextContent(text))
		}
		if got := textOf(result); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestAKeyIsMaskedInStructuredContent(t *testing.T) {
	const key = `p"a\ss&word`
	data, _ := json.Marshal(map[string]string{"key": key})
	got := maskerOf(map[string]string{"KEY": key})(textOf(&sdk.CallToolResult{RawStructuredContent: data}))
	if got != `{"key":"<secret KEY>"}` {
		t.Errorf("got %s", got)
	}
}
