package mcp

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "rewrite the golden schemas")

func TestSchemasAreGoldenAndPortable(t *testing.T) {
	for _, served := range (Runtime{}).tools() {
		t.Run(served.Tool.Name, func(t *testing.T) {
			got, err := json.MarshalIndent(served.Tool, "", "  ")
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, '\n')
			golden := filepath.Join("testdata", served.Tool.Name+".json")
			if *update {
				if err := os.WriteFile(golden, got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, _ := os.ReadFile(golden); !bytes.Equal(got, want) {
				t.Errorf("the schema is public, and differs from %s; if that is meant, run with -update:\n%s", golden, got)
			}
			if bad := regexp.MustCompile(`"(oneOf|anyOf|allOf|not|if|\$ref)"`).Find(got); bad != nil {
				t.Errorf("model APIs refuse %s", bad)
			}

			var tool struct{ InputSchema any }
			compiler := jsonschema.NewCompiler()
			if err := json.Unmarshal(got, &tool); err != nil || compiler.AddResource("tool", tool.InputSchema) != nil {
				t.Fatal("no input schema", err)
			}
			if _, err := compiler.Compile("tool"); err != nil {
				t.Error(err)
			}
		})
	}
}
