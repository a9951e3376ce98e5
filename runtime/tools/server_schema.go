package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/mark3labs/mcp-go/mcp"
)

var (
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	schemaTypes  = []any{"object", "array", "string", "number", "integer", "boolean", "null"}

	// The keywords whose value is a schema or a list of them, and those whose value has schemas by name.
	nestingKeywords = []string{
		"items", "prefixItems", "contains", "additionalProperties", "propertyNames",
		"anyOf", "oneOf", "allOf", "not", "if", "then", "else",
	}
	namingKeywords = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)

// A schemaNode is one JSON Schema, or one inside another.
type schemaNode = map[string]any

// repairSchema returns a tool's schema in a form that model services take, or else says why they would refuse
// it. A repair never forbids arguments that the server allows, and the server still checks each call.
func repairSchema(input sdk.ToolInputSchema) (json.RawMessage, error) {
	if input.Type == "" && input.Types == nil && input.AdditionalFields["$ref"] == nil {
		input.Type = "object"
	}
	original, _ := json.Marshal(input) // it was just decoded from JSON
	root, _ := decodeJSON(original).(schemaNode)
	if err := cmp.Or(checkTop(root), repairNode(root, root)); err != nil {
		return nil, err
	}
	repaired, _ := json.Marshal(root)
	var output sdk.ToolInputSchema
	if err := json.Unmarshal(repaired, &output); err != nil {
		return nil, err
	}
	output.PropertyOrder = input.PropertyOrder // in which a model fills the arguments in
	return json.Marshal(output)
}

// checkTop wants an object with no alternatives.
func checkTop(root schemaNode) error {
	has := func(keyword string) bool { return root[keyword] != nil }
	if root["type"] != "object" || slices.ContainsFunc([]string{"oneOf", "anyOf", "allOf", "not", "enum"}, has) {
		return errors.New("it is not a plain object")
	}
	return nil
}

// argumentNames map the names that a model is given to those that the server wants.
type argumentNames map[string]string

// renameArguments replaces each name that a model service would refuse, which then begins its description.
func renameArguments(input *sdk.ToolInputSchema) argumentNames {
	names := argumentNames{}
	for _, own := range slices.Collect(maps.Keys(input.Properties)) {
		if propertyName.MatchString(own) {
			continue
		}
		name := "argument" + checksum(own)
		property, _ := input.Properties[own].(schemaNode)
		description, _ := property["description"].(string)
		renamed := schemaNode{}
		maps.Copy(renamed, property)
		renamed["description"] = strings.TrimSuffix(own+": "+description, ": ")
		names[name], input.Properties[name] = own, renamed
		delete(input.Properties, own)
		for _, list := range [][]string{input.Required, input.PropertyOrder} {
			if at := slices.Index(list, own); at >= 0 {
				list[at] = name
			}
		}
	}
	return names
}

// restore gives a call's arguments the server's names again.
func (n argumentNames) restore(arguments json.RawMessage) json.RawMessage {
	var given map[string]json.RawMessage
	if len(n) == 0 || json.Unmarshal(arguments, &given) != nil {
		return arguments
	}
	own := map[string]json.RawMessage{}
	for name, value := range given {
		own[cmp.Or(n[name], name)] = value
	}
	arguments, _ = json.Marshal(own) // it was just decoded from JSON
	return arguments
}

// repairNode repairs a schema in place, and all those inside it.
func repairNode(value any, root schemaNode) error {
	node, isObject := value.(schemaNode)
	if _, isBool := value.(bool); isBool {
		return nil
	} else if !isObject {
		return errors.New("a part of it is not a schema")
	}
	maps.DeleteFunc(node, func(keyword string, value any) bool {
		return value == nil && keyword != "default" && keyword != "const"
	})
	types := listOf(node["type"])
	for _, name := range types {
		if text, _ := name.(string); !slices.Contains(schemaTypes, any(text)) {
			return fmt.Errorf("%v is not a type", name)
		}
	}
	if ref, isRef := node["$ref"].(string); isRef && !resolves(ref, root) {
		return fmt.Errorf("it refers to %s, which it does not hold", ref)
	}
	repairItems(node, slices.Contains(types, "array"))
	repairProperties(node)
	repairBounds(node)
	for _, inner := range innerSchemas(node) {
		if err := repairNode(inner, root); err != nil {
			return err
		}
	}
	return nil
}

// repairItems gives an array one schema for its items. Gemini and OpenAI refuse none, and a list of them.
func repairItems(node schemaNode, isArray bool) {
	tuple, isTuple := node["items"].([]any)
	if isTuple && len(tuple) > 0 {
		node["prefixItems"] = tuple
	}
	if isTuple || isArray && node["items"] == nil || node["items"] == true {
		node["items"] = schemaNode{}
		delete(node, "additionalItems")
	}
}

// repairProperties drops an empty list for properties, as PHP writes it, a required that
// is no list, as in draft 3, and required names that are no property, which Gemini refuses.
func repairProperties(node schemaNode) {
	if list, isList := node["properties"].([]any); isList && len(list) == 0 {
		delete(node, "properties")
	}
	required, isList := node["required"].([]any)
	if properties, named := node["properties"].(schemaNode); !isList {
		delete(node, "required")
	} else if named {
		node["required"] = slices.DeleteFunc(required, func(name any) bool { return properties[fmt.Sprint(name)] == nil })
	}
}

// repairBounds rewrites the exclusive bounds of draft 4 and OpenAPI 3.0, which are flags, as numbers.
func repairBounds(node schemaNode) {
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, isFlag := node[flag].(bool); exclusive && node[bound] != nil {
			node[flag] = node[bound]
		} else if isFlag {
			delete(node, flag)
		}
	}
}

func innerSchemas(node schemaNode) (inner []any) {
	for _, keyword := range nestingKeywords {
		inner = append(inner, listOf(node[keyword])...)
	}
	for _, keyword := range namingKeywords {
		named, _ := node[keyword].(schemaNode)
		for _, name := range slices.Sorted(maps.Keys(named)) {
			inner = append(inner, named[name])
		}
	}
	return inner
}

// listOf returns the values of a keyword that may have none, one, or a list.
func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// resolves reports whether ref is a JSON Pointer to a part of root.
func resolves(ref string, root schemaNode) bool {
	pointer, err := url.PathUnescape(ref)
	steps, at := strings.Split(pointer, "/"), any(root)
	for _, step := range steps[1:] {
		list, _ := at.([]any)
		node, _ := at.(schemaNode)
		at = node[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if index, err := strconv.ParseUint(step, 10, 0); err == nil && index < uint64(len(list)) {
			at = list[index]
		}
	}
	return err == nil && steps[0] == "#" && at != nil
}
