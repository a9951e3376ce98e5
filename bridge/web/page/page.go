// Package page draws amux's web pages, and the report of a test as a page that stands alone.
// Whatever a model, a member or a Skill wrote stays text in them, and none of it is hidden.
package page

import (
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

//go:embed templates assets
var files embed.FS

// Assets are the files that every page loads, each at its own path.
var Assets fs.FS = files

// A Frame is what stands around the body of a page.
type Frame struct {
	Title string
	// Section is the link of the menu that the page belongs to.
	Section string
	// Here is the page's own path and query.
	Here string
	// Waiting says that a preview awaits an answer, and Suggestions counts those that are open.
	Waiting     bool
	Suggestions int
}

// Whole returns a page whose body is the named template.
func Whole(l bridge.Language, frame Frame, name string, data any) ([]byte, error) {
	return around(l, "top", frame, name, data)
}

// Alone is Whole for a page that has no menu, and needs no other file and no script.
func Alone(l bridge.Language, title, name string, data any) ([]byte, error) {
	return around(l, "top alone", title, name, data)
}

func around(l bridge.Language, top string, frame any, name string, data any) ([]byte, error) {
	head, err := Part(l, top, frame)
	if err != nil {
		return nil, err
	}
	body, err := Part(l, name, data)
	return fmt.Appendf(head, "%s</main>\n</body>\n</html>\n", body), err
}

// Part returns one template, as a script puts it into a page. What a browser would not show is spelled out
// here, in all of it at once, so that no template can forget to.
func Part(l bridge.Language, name string, data any) ([]byte, error) {
	var out strings.Builder
	err := templates()[l].ExecuteTemplate(&out, name, data)
	return []byte((&visible.Escaper{KeepJoiners: true, Open: "&lt;", Close: "&gt;"}).End(out.String())), err
}

// templates are parsed on first use, since most runs of amux draw no page.
var templates = sync.OnceValue(func() map[bridge.Language]*template.Template {
	parsed := map[bridge.Language]*template.Template{}
	for _, l := range []bridge.Language{bridge.English, bridge.Chinese} {
		parsed[l] = template.Must(template.New("").Funcs(functions(l)).ParseFS(files, "templates/*.html"))
	}
	return parsed
})

func functions(l bridge.Language) template.FuncMap {
	return template.FuncMap{
		"t":   l.Pick,
		"say": func() bridge.Language { return l },

		"markdown": Markdown,
		"source":   Source,
		"diff":     func(text string) Diff { return NewDiff(text, false) },
		"link":     Link,
		"when":     func(t time.Time) string { return t.Local().Format("2006-01-02 15:04") },
		"number":   func(index int) int { return index + 1 },
		"tokens":   bridge.Tokens,
		"cost":     bridge.Cost,
		"share":    Share,
		"loaders":  bridge.Loaders,
		"statuses": turn.CaseStatuses,
		"periods":  func() []int { return []int{7, 30, 90} },
		"style": func() (template.CSS, error) {
			style, err := files.ReadFile("assets/style.css")
			return template.CSS(style), err
		},
	}
}

// Link returns a path with a query, which is given as keys and values. It leaves out a key whose value is empty.
func Link(path string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := fmt.Sprint(pairs[i+1]); value != "" {
			query.Set(fmt.Sprint(pairs[i]), value)
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// Size is how many rows of a list one page has.
const Size = 50

// A List is one page of a longer list.
type List[T any] struct {
	Rows  []T
	Total int
	// Number counts the pages from 1. Previous and Next link to its neighbours, if it has them.
	Number         int
	Previous, Next string
}

// Number returns the page that an address asks for under a key of its query.
func Number(address *url.URL, key string) int {
	number, _ := strconv.ParseInt(address.Query().Get(key), 10, 32) // anything else means the first
	return max(1, int(number))
}

// Map returns the same page of a list, with each row made into another.
func Map[T, U any](list List[T], convert func(T) U) List[U] {
	mapped := List[U]{Total: list.Total, Number: list.Number, Previous: list.Previous, Next: list.Next}
	for _, row := range list.Rows {
		mapped.Rows = append(mapped.Rows, convert(row))
	}
	return mapped
}

// Of returns the page of all that an address asks for, or the last if there are not so many.
func Of[T any](all []T, address *url.URL, key string) List[T] {
	return Holding(0, all, address, key)
}

// Holding is Of, but if the address asks for no page, it returns the one that holds the row with an index.
func Holding[T any](index int, all []T, address *url.URL, key string) List[T] {
	last := max(1, (len(all)+Size-1)/Size)
	list := List[T]{Total: len(all), Number: min(Number(address, key), last)}
	if !address.Query().Has(key) {
		list.Number = index/Size + 1
	}
	list.Rows = all[(list.Number-1)*Size : min(len(all), list.Number*Size)]
	neighbour := func(number int) string {
		query := address.Query()
		query.Set(key, strconv.Itoa(number))
		return address.EscapedPath() + "?" + query.Encode()
	}
	if list.Number > 1 {
		list.Previous = neighbour(list.Number - 1)
	}
	if list.Number < last {
		list.Next = neighbour(list.Number + 1)
	}
	return list
}
