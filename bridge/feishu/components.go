package feishu

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"amux/bridge/bot"
)

var errCardPicture = bot.NewUserError("the pictures in a card, which Feishu does not give to bots", "卡片中的图片（飞书不向机器人提供）")

// shownKeys lead to what a component shows, in that order. Cards 1.0 and 2.0 and the outline
// that events have use the same few at every level.
var shownKeys = strings.Fields(`card data header title subtitle text_tag_list label body text alt content fields elements columns
	placeholder default_value initial_date initial_time initial_datetime options extra actions`)

// wordless are the components that lose nothing if they have no words.
var wordless = strings.Fields(`hr text plain_text lark_md markdown div note action column column_set form input
	interactive_container collapsible_panel text_tag standard_icon custom_icon`)

// cardWords returns what a card or any part of one shows, and notes in c what it has besides.
func (c *content) cardWords(e gjson.Result) string {
	if !e.IsObject() && !e.IsArray() {
		return e.String()
	}
	at := func(key string) string { return c.cardWords(translated(e, key)) }
	tag := e.Get("tag").Str
	var lines []string
	switch tag {
	case "table":
		return c.table(e)
	case "img", "img_combination", "select_img":
		c.unread = append(c.unread, errCardPicture)
		lines = []string{"(picture)"}
	case "at":
		return span{Tag: tag, User: at("user_id")}.markdown()
	case "person":
		return "(person: " + at("user_id") + ")"
	case "person_list":
		return "(people: " + strings.ReplaceAll(c.cardWords(e.Get("persons.#.id")), "\n", ", ") + ")"
	case "a":
		return span{Tag: tag, Text: at("text"), Href: at("href")}.markdown()
	case "button":
		address := cmp.Or(at("url"), at("multi_url.url"), at(`behaviors.#(type=="open_url").default_url`))
		return "(button: " + strings.TrimSpace(at("text")+" "+address) + ")"
	case "checker":
		return map[bool]string{false: "[ ] ", true: "[x] "}[e.Get("checked").Bool()] + at("text")
	}
	if e.IsArray() {
		for _, item := range e.Array() {
			lines = append(lines, c.cardWords(item))
		}
	} else {
		for _, key := range shownKeys {
			lines = append(lines, at(key))
		}
		if chosen := cmp.Or(at("initial_option"), at("selected_values")); chosen != "" {
			lines = append(lines, "(chosen: "+chosen+")")
		}
		lines = append(lines, e.Get("chart_spec").Raw, e.Get("template_variable").Raw, e.Get("card_link.url").Str)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) == 0 && tag != "" && !slices.Contains(wordless, tag) {
		c.unread = append(c.unread, bot.NewUserError("a part of a card, of the type %.40q", "卡片中类型为 %.40q 的组件", tag))
	}
	return strings.Join(lines, "\n")
}

// translated returns the value of a key, or else one of its translations.
func translated(e gjson.Result, key string) gjson.Result {
	translations := e.Get("i18n_" + key)
	if key == "content" && !translations.Exists() {
		translations = e.Get("i18n")
	}
	choices := []gjson.Result{e.Get(key), translations.Get("zh_cn"), translations.Get("en_us")}
	for _, one := range append(choices, translations.Get("@values").Array()...) {
		if one.String() != "" && (!one.IsArray() || len(one.Array()) > 0) {
			return one
		}
	}
	return gjson.Result{}
}

func (c *content) table(e gjson.Result) string {
	data := e.Get("rows").Array()
	rows := make([][]string, 1+len(data))
	for _, column := range e.Get("columns").Array() {
		name := column.Get("name").Str
		rows[0] = append(rows[0], cmp.Or(c.cardWords(translated(column, "display_name")), name))
		for i, row := range data {
			cell := row.Get(gjson.Escape(name))
			text := c.cardWords(cell)
			if column.Get("data_type").Str == "date" && cell.Type == gjson.Number {
				text = time.UnixMilli(cell.Int()).UTC().Format(time.RFC3339)
			}
			rows[i+1] = append(rows[i+1], text)
		}
	}
	return bot.Table(rows)
}
