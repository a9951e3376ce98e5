package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/mark3labs/mcp-go/mcp"
)

// textOf turns a result into text. Agents disagree on all other content, and some
// would give a model the base64, so each such part becomes a line that names it.
// Structured content follows as JSON, unless the text says the same.
func textOf(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		if text := textOfPart(content); text != "" {
			parts = append(parts, text)
		}
	}
	if data := decodeJSON(result.RawStructuredContent); data != nil && !repeats(data, parts) {
		parts = append(parts, encodeJSON(data))
	}
	return strings.Join(parts, "\n")
}

func textOfPart(content sdk.Content) string {
	switch c := content.(type) {
	case sdk.TextContent:
		return c.Text
	case sdk.ImageContent:
		return fmt.Sprintf("[an image (%s), which amux does not pass on]", c.MIMEType)
	case sdk.ResourceLink:
		return fmt.Sprintf("[a link to %s: %s]", c.Name, c.URI)
	case sdk.EmbeddedResource:
		if resource, isText := c.Resource.(sdk.TextResourceContents); isText {
			return resource.Text
		}
		return "[a binary file, which amux does not pass on]"
	}
	return "[content that is not text, which amux does not pass on]"
}

// repeats reports whether parts already hold data. Servers wrap a value that is
// no object in one with a single key, and give a list as one part for each item.
func repeats(data any, parts []string) bool {
	says := func(part string, value any) bool {
		return value == any(part) || value != nil && reflect.DeepEqual(value, decodeJSON([]byte(part)))
	}
	forms := []any{data}
	if object, _ := data.(map[string]any); len(object) == 1 {
		forms = append(forms, object["result"], object["content"])
	}
	return slices.ContainsFunc(forms, func(form any) bool {
		items, _ := form.([]any)
		return len(items) > 0 && slices.EqualFunc(parts, items, says) ||
			slices.ContainsFunc(parts, func(part string) bool { return says(part, form) })
	})
}

// encodeJSON escapes only what it must. value is a string, or comes from decodeJSON.
func encodeJSON(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // those cannot fail
	return strings.TrimSpace(encoded.String())
}

// decodeJSON keeps every digit of a number. It returns nil for what is not JSON.
func decodeJSON(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return value
}
