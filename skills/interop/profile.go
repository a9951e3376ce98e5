package interop

import (
	"bytes"
	"errors"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"amux/skills"
)

const manifestFile, profileFile, promptFile = "pack.yaml", "profile.yaml", "prompt.md"

// A profile is the profile.yaml of an expert that is made of a subagent.
type profile struct {
	Description string        `yaml:"description"`
	Skills      []skills.Name `yaml:"skills,omitempty,flow"`
	Models      []string      `yaml:"models,omitempty,flow"`
	// Permission is always written, since a Pack's default may be higher.
	Permission skills.Permission `yaml:"permission"`

	profileOnlyKeys `yaml:",inline"`
}

// profileOnlyKeys are the keys of a profile.yaml that a subagent's file cannot express.
type profileOnlyKeys struct {
	Agent     yaml.Node `yaml:"agent,omitempty"`
	Delegates yaml.Node `yaml:"delegates,omitempty"`
	Settings  yaml.Node `yaml:"settings,omitempty"`
	Labels    yaml.Node `yaml:"labels,omitempty"`

	Scripts    yaml.Node `yaml:"scripts,omitempty"`
	Secrets    yaml.Node `yaml:"secrets,omitempty"`
	MCPServers yaml.Node `yaml:"mcp_servers,omitempty"`
}

func (p profile) files(name skills.Name, prompt []byte) skills.Files {
	dir := string(skills.ProfileUnit(name)) + "/"
	return skills.Files{dir + profileFile: {Data: encode(p)}, dir + promptFile: {Data: prompt}}
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
		panic(err) // it is given only text, and YAML that has been parsed
	}
	return withEmoji(out.Bytes())
}

var escapedEmoji = regexp.MustCompile(`\\U0001F[0-9A-F]{3}`)

// withEmoji undoes the encoder's escapes of emoji, unless that changes what the text means.
func withEmoji(encoded []byte) []byte {
	if !escapedEmoji.Match(encoded) {
		return encoded
	}
	readable := escapedEmoji.ReplaceAllFunc(encoded, func(escape []byte) []byte {
		emoji, _ := strconv.Unquote(`"` + string(escape) + `"`) // Go has the same escape
		return []byte(emoji)
	})
	var before, after any
	if yaml.Unmarshal(encoded, &before) != nil || yaml.Unmarshal(readable, &after) != nil || !reflect.DeepEqual(before, after) {
		return encoded
	}
	return readable
}
