package change

import (
	"context"
	"errors"
	"hash/maphash"
	"html"
	"io/fs"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/runtime/turn"
	"amux/skills"
)

// checkPrivateWords refuses a patch or a reason that copies a passage of a question which someone
// other than the caller asked in private. A passage that the edit starts from is not copied.
func (p *Pipeline) checkPrivateWords(ctx context.Context, caller turn.Caller, edit Edit, result *gitops.Preview) error {
	if edit.Change.Patch == "" && edit.Reason == "" {
		return nil
	}
	questions, err := p.Store.Suggestions().PrivateQuestions(ctx, caller.Sender.ID)
	if err != nil || len(questions) == 0 {
		return err
	}
	added, err := edit.addedPassages(result)
	if err != nil {
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(questions)) {
		for one := range passages(questions[number]) {
			if place, copied := added[one]; copied {
				return refusal.New(refusal.PrivateWords, "Nothing was changed: %s copies words from the question of suggestion %d, "+
					"which was asked in private. Say it in other words, without its names and details.", place, number)
			}
		}
	}
	return nil
}

// addedPassages returns the passages that e brings into the library, each with a place that has it.
func (e Edit) addedPassages(result *gitops.Preview) (map[passage]string, error) {
	added := map[passage]string{}
	for one := range passages(e.Reason) {
		added[one] = "the reason"
	}
	var old []string
	for _, path := range result.Paths {
		after, err := textOf(result.After, path)
		if err != nil {
			return nil, err
		}
		for one := range passages(path + "\n" + after) {
			added[one] = path
		}
		before, err := textOf(result.Before, path)
		if err != nil {
			return nil, err
		} else if before != "" {
			old = append(old, path+"\n"+before)
		}
	}
	for path, file := range e.Change.Put {
		old = append(old, path+"\n"+string(file.Data))
	}
	for _, text := range old {
		for one := range passages(text) {
			delete(added, one)
		}
	}
	return added, nil
}

// textOf returns nothing for a file that is missing or binary.
func textOf(view *gitops.View, path string) (string, error) {
	data, err := fs.ReadFile(view.FS, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !skills.IsText(data) {
		return "", nil
	}
	return string(data), err
}

// A passage is the hash of consecutive words that together weigh passageWeight.
type passage uint64

// A passage is 8 words, 16 CJK characters, or 32 letters of another script that is written without spaces.
const (
	passageWeight  = 32
	wordWeight     = 4
	cjkWeight      = 2
	unspacedWeight = 1
)

var passageSeed = maphash.MakeSeed()

// passages yields, for each word of text, the shortest passage that ends with it.
func passages(text string) iter.Seq[passage] {
	return func(yield func(passage) bool) {
		var window []word
		weight := 0
		for w := range words(text) {
			window, weight = append(window, w), weight+w.weight
			for weight-window[0].weight >= passageWeight {
				window, weight = window[1:], weight-window[0].weight
			}
			if weight < passageWeight {
				continue
			}
			var hash maphash.Hash
			hash.SetSeed(passageSeed)
			for _, w := range window {
				maphash.WriteComparable(&hash, w.text)
			}
			if !yield(passage(hash.Sum64())) {
				return
			}
		}
	}
}

type word struct {
	text   string
	weight int
}

// words yields the words of text, whatever their case, width, escapes, spacing and punctuation.
func words(text string) iter.Seq[word] {
	text = escapes.ReplaceAllStringFunc(text, unescape)
	text = strings.Map(withoutJoiners, cases.Fold().String(norm.NFKC.String(html.UnescapeString(text))))
	return func(yield func(word) bool) {
		begin := 0
		for at, r := range text + " " {
			weight := weightOf(r)
			if weight == wordWeight {
				continue
			}
			if begin < at && !yield(word{text[begin:at], wordWeight}) || weight > 0 && !yield(word{string(r), weight}) {
				return
			}
			begin = at + len(string(r))
		}
	}
}

// weightOf returns the weight of the word that r is, or is a part of. It is zero between words.
func weightOf(r rune) int {
	switch {
	case !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return 0
	case r <= unicode.MaxLatin1:
		return wordWeight
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return cjkWeight
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspacedWeight
	}
	return wordWeight
}

// withoutJoiners drops what stands inside a word without ending it: apostrophes, and invisible characters.
func withoutJoiners(r rune) rune {
	if r == '\'' || r == '’' || unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// escapes matches those of JSON, however often the text was encoded.
var escapes = regexp.MustCompile(`(\\+u[[:xdigit:]]{4})+|\\+[bfnrt']`)

func unescape(escape string) string {
	if strings.HasSuffix(escape, "'") {
		return "'"
	} else if !strings.Contains(escape, "u") {
		return " "
	}
	var units []uint16
	for digits := range strings.FieldsFuncSeq(escape, func(r rune) bool { return r == '\\' || r == 'u' }) {
		unit, _ := strconv.ParseUint(digits, 16, 16) // escapes has checked them
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units))
}
