//go:build agents

package agent

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"

	"amux/gitops/refusal"
	"amux/testdata/standin/model"
)

func hasPicture(request model.Request) bool {
	return slices.ContainsFunc(request.Messages, func(message openai.ChatCompletionMessage) bool {
		return slices.ContainsFunc(message.MultiContent, func(part openai.ChatMessagePart) bool { return part.ImageURL != nil })
	})
}

// shows sends a picture, and reports whether amux said that the model did not get it.
func (s *stage) shows(conn *Conn) (said bool, err error) {
	var picture bytes.Buffer
	equal(s, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))), nil)
	answer, err := conn.Ask(s.Context(), Prompt{Text: "What is this?", Images: []Image{{"image/png", picture.Bytes()}}}, func(u Update) {
		said = said || u.Notice == ImagesNotTaken
	})
	if err == nil {
		equal(s, answer.Text, "Done.")
	}
	return said, err
}

func TestInstalledPictures(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		s.config.Models = []string{"m1-vl", "m2"}
		r, spec := newRig(t, s.config), Spec{Model: "m1-vl"}
		conn := r.start(spec)
		equal(t, must(s.shows(conn)), false)
		equal(t, hasPicture(s.request()), true)

		equal(t, conn.Close(), nil)

		// A model that takes none still answers: now, later, and after a restart.
		spec.Model = "m2"
		conn = r.start(spec)
		s.mu.Lock()
		s.textOnly = true
		s.mu.Unlock()
		said, err := s.shows(conn)
		if s.config.Preset == "claude" { // it cannot be told to leave a picture out
			refused(t, err, refusal.AgentFailed, "could not give its model a picture", "new Session")
			return
		}
		equal(t, err, nil)
		equal(t, said, true)
		equal(t, r.say(conn, "Go on."), "Done.")
		equal(t, s.request().Model, "m2")
		equal(t, conn.Close(), nil)
		spec.Resume = conn.ID()
		equal(t, r.say(r.start(spec), "And now?"), "Done.")
		contains(t, s.request().Text(), "Go on.")
	})
}

func TestInstalledQwenTellsOfAPictureThatItsEndpointRefused(t *testing.T) {
	s := newStage(t, "qwen")
	s.config.Models, s.textOnly = []string{"m1-vl"}, true
	equal(t, must(s.shows(newRig(t, s.config).start(Spec{Model: "m1-vl"}))), true)
	equal(t, hasPicture(s.request()), false)
}

func TestInstalledPicturesOnItsOwnLogin(t *testing.T) {
	onEachAgent(t, func(t *testing.T, s *stage) {
		takes := map[string]bool{"": true}
		for name, text := range s.login {
			s.plant(s.user, map[string]string{name: strings.NewReplacer(
				`"m1": {}`, `"m1": {"modalities": {"input": ["text", "image"], "output": ["text"]}}`,
				`"id": "m1",`, `"id": "m1", "generationConfig": {"modalities": {"image": true}},`).Replace(text)})
		}
		if s.config.Preset != "claude" {
			takes["m2"] = false
		}
		r := newRig(t, Config{Preset: s.config.Preset})
		for name, want := range takes {
			conn := r.start(Spec{Model: name})
			equal(t, must(s.shows(conn)), !want)
			equal(t, hasPicture(s.request()), want)
			equal(t, conn.Close(), nil)
		}
	})
}
