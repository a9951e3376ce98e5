package agent

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// OpenCode and Qwen Code show a picture only to a model that their settings say takes
// one, and do not tell when they have left it out. So amux sends pictures only for the
// models of Setup.PictureModels. To OpenCode it declares that each model at base_url takes
// them, and gives it a twin that does not. The conversation moves to the twin once the
// endpoint has refused a picture, which would otherwise fail every later turn too.
const twinSuffix = "+text-only"

// These match a failure that a picture has caused, and one that it may have.
var (
	saysPicture    = regexp.MustCompile(`(?i)image|\bvision|multimodal`)
	saysBadRequest = regexp.MustCompile(`(?i)invalid|\b4(00|13|15|22)\b`)
)

func isTwin(model string) bool { return strings.Contains(model, twinSuffix) }

// A PictureLog is a folder of logs in an agent's state, and the words with which they tell of a dropped picture.
type PictureLog struct{ Folder, Says string }

// reader returns a Process's DroppedPicture. That removes the logs, so none is kept past its turn.
func (p *PictureLog) reader(state string) func(context.Context) bool {
	return func(context.Context) (dropped bool) {
		root, err := os.OpenRoot(state)
		if err != nil {
			return false
		}
		defer root.Close()
		logs, _ := fs.ReadDir(root.FS(), p.Folder) // it may have logged nothing
		for _, log := range logs {
			name := filepath.Join(p.Folder, log.Name())
			if info, err := log.Info(); err == nil && info.Mode().IsRegular() && info.Size() <= maxPictureLog {
				text, _ := root.ReadFile(name)
				dropped = dropped || bytes.Contains(text, []byte(p.Says))
			}
			_ = root.Remove(name) // or else it goes with the Session
		}
		return dropped
	}
}

// maxPictureLog is far above what one turn logs, in bytes.
const maxPictureLog = 32 << 20

// pictures is what a Conn knows of the pictures in its conversation.
type pictures struct {
	taken          bool // the agent shows them to its model
	inConversation bool // the conversation may have some
	option         configOption
	// model and twin are values of option. twin is empty if there is none.
	model, twin string
	onTwin      bool
}

// learn notes the model that the session is set to.
func (p *pictures) learn(setup Setup, option configOption) {
	current, _ := option.Current.(string)
	if setup.Model != "" {
		current = option.valueFor(setup.Model)
	}
	p.option, p.model, p.onTwin = option, strings.Replace(current, twinSuffix, "", 1), isTwin(current)
	p.option.Current = nil // it will change
	for _, value := range option.values() {
		if isTwin(value) && strings.Replace(value, twinSuffix, "", 1) == p.model {
			p.twin = value
		}
	}
	if setup.PictureModels != nil {
		p.taken = p.taken && slices.Contains(setup.PictureModels, p.model)
	}
}

// askWithPictures runs a turn, without its pictures if the agent or the model will not have them.
func (c *Conn) askWithPictures(ctx context.Context, text string, images []Image, meta acp.Meta, on func(Update)) (Answer, error) {
	p, blocks := &c.pictures, []acp.ContentBlock{acp.TextBlock(text)}
	notTaken := func() {
		if on != nil && len(images) > 0 {
			on(Update{Notice: ImagesNotTaken})
		}
	}
	sent := len(images) > 0 && p.taken
	if sent {
		if err := c.useTwin(ctx, false); err != nil {
			return Answer{}, err
		}
		for _, image := range images {
			blocks = append(blocks, acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
		}
		p.inConversation = true
	} else {
		notTaken()
	}
	answer, err := c.ask(ctx, blocks, meta, on)
	if c.process.Setup.PictureLog != nil && c.process.DroppedPicture(ctx) && sent && err == nil {
		notTaken()
	}
	failure, reported := errors.AsType[*Failure](err)
	if !reported || !p.inConversation || p.onTwin {
		return answer, err
	}
	named := saysPicture.MatchString(failure.Problem)
	if p.twin == "" && named && c.process.Setup.Preset {
		return answer, c.failure("could not give its model a picture (%s), and keeps it in the conversation; begin a new Session, and describe it in words",
			failure.Problem)
	}
	suspect := sent || named || saysBadRequest.MatchString(failure.Problem)
	if !suspect || p.twin == "" || answer.Calls != "" || c.useTwin(ctx, true) != nil { // a second try would repeat the calls
		return answer, err
	}
	notTaken()
	if answer, err = c.ask(ctx, blocks[:1], meta, on); err != nil && ctx.Err() == nil {
		_ = c.useTwin(ctx, false) // the pictures were not the cause; err matters more
	}
	return answer, err
}

func (c *Conn) useTwin(ctx context.Context, twin bool) error {
	p := &c.pictures
	if p.onTwin == twin {
		return nil
	}
	value := p.model
	if twin {
		value = p.twin
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeouts.start)
	defer cancel()
	err := c.choose(ctx, p.option, modelOption, value)
	if err == nil {
		p.onTwin = twin
	}
	return err
}
