package builtin

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"amux/testdata/standin/model"
)

func picturesIn(r model.Request) (urls []string) {
	for _, m := range r.Messages {
		for _, part := range m.MultiContent {
			if part.ImageURL != nil {
				urls = append(urls, part.ImageURL.URL)
			}
		}
	}
	return urls
}

func TestOnlyTheLatestPicturesAreSentAndNoneIsStored(t *testing.T) {
	s, m := scripted(t, func(model.Request) model.Move { return model.Text("Seen.") })
	s.history.path = filepath.Join(t.TempDir(), "history.json")
	for i, step := range []struct{ given, sent []string }{
		{[]string{"data:one", "data:two"}, []string{"data:one", "data:two"}},
		{nil, []string{"data:one", "data:two"}},
		{[]string{"data:three"}, []string{"data:three"}},
	} {
		if _, err := s.turn(t.Context(), "Look.", step.given...); err != nil || !slices.Equal(picturesIn(m.Requests()[i]), step.sent) {
			t.Fatalf("turn %d sent %v, and ended with %v", i, picturesIn(m.Requests()[i]), err)
		}
	}
	if first := m.Requests()[2].Messages[0].Content; !strings.Contains(first, "attached to this message: 2") {
		t.Errorf("the model is not told of the pictures that are gone: %q", first)
	}
	if stored, err := os.ReadFile(s.history.path); err != nil || strings.Contains(string(stored), "data:") {
		t.Errorf("the stored conversation is %s, %v", stored, err)
	}
	if items := encode(inputItems(s.history.messages[4])); !strings.Contains(string(items), `"image_url":"data:three","type":"input_image"`) {
		t.Errorf("the Responses API would get %s", items)
	}
}

func TestAModelThatRefusesPicturesAnswersWithoutThem(t *testing.T) {
	for _, refusal := range []model.Move{
		model.Status(400, "unknown variant"), model.Status(404, "No endpoints found that support image input"), model.Status(500, "image input is not supported"),
	} {
		s, _ := scripted(t, func(r model.Request) model.Move {
			if picturesIn(r) != nil {
				return refusal
			}
			return model.Text("I cannot see it.")
		})
		told := 0
		s.notify = func(_ context.Context, u acp.SessionUpdate) {
			update, _ := json.Marshal(u)
			told += strings.Count(string(update), ImagesNotTaken)
		}
		for _, images := range [][]string{{"data:one"}, nil} {
			if _, err := s.turn(t.Context(), "Look.", images...); err != nil || told != 1 {
				t.Errorf("after a %d: %d notices, and %v", refusal.Status, told, err)
			}
		}
	}
}
