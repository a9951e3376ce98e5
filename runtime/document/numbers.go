package document

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A numberFormat is what a cell's format says of its number: that it is a date, a duration or a percentage, or has
// a unit. Rounding and the order of a date's parts are not kept, as a model would only misread them.
type numberFormat struct {
	date, duration, percent bool
	before, after           string // such as a currency
	width                   int    // of a code with leading zeros
}

// builtInFormats are those that a file names by id alone. The dates from 27 on are East Asian.
func builtInFormats() map[int]numberFormat {
	formats := map[int]numberFormat{9: parseNumberFormat("0%"), 10: parseNumberFormat("0%")}
	for _, ids := range [][2]int{{14, 22}, {27, 36}, {45, 47}, {50, 58}} {
		for id := ids[0]; id <= ids[1]; id++ {
			formats[id] = numberFormat{date: true, duration: id == 46}
		}
	}
	return formats
}

var (
	formatToken = regexp.MustCompile(`(?is)"[^"]*"|[\\_*].|\[[^\]]*\]|general|e[+-]|.`)
	elapsed     = regexp.MustCompile(`(?i)^\[[hms]+\]$`)
)

// parseNumberFormat reads the first section of a format code, which is that for positive numbers.
func parseNumberFormat(code string) (f numberFormat) {
	digits, interrupted := "", false
	for _, token := range formatToken.FindAllString(code, -1) {
		if token == ";" {
			break
		}
		switch lower := strings.ToLower(token); {
		case strings.Trim(lower, "ymdhs") == "" && strings.IndexAny(digits, "0#") != 0: // after a number, it is a unit
			f.date = true
		case strings.Trim(token, "0#?.,/@") == "", lower == "general", lower == "e+", lower == "e-":
			digits, interrupted = digits+token, interrupted || f.after != ""
		case elapsed.MatchString(token):
			f.duration = true
		case digits == "":
			f.before += formatLiteral(token)
		default:
			f.after += formatLiteral(token)
		}
		f.percent = f.percent || token == "%"
	}
	// With a comma at the end it shows thousands, so its unit is not that of the number.
	if digits == "" || interrupted || strings.HasSuffix(digits, ",") || strings.Contains(digits, ",.") {
		return numberFormat{date: f.date, duration: f.duration}
	}
	if strings.Trim(digits, "0") == "" {
		f.width = len(digits)
	}
	return f
}

// formatLiteral returns what a token shows that is no part of the number.
func formatLiteral(token string) string {
	switch token[0] {
	case '"', '\\':
		return strings.TrimSuffix(token[1:], `"`)
	case '_', '*', '[': // padding, a colour or a condition
		if currency, ok := strings.CutPrefix(token, "[$"); ok {
			return currency[:strings.IndexAny(currency, "-]")]
		}
		return ""
	}
	return token
}

// lastDay is the number of 31 December 9999.
const lastDay = 2958465

// apply writes a stored number.
func (f numberFormat) apply(stored string, from1904 bool) string {
	n, err := strconv.ParseFloat(stored, 64)
	const day = 24 * time.Hour
	switch days, fraction := math.Modf(n); {
	case err != nil:
		return stored
	case f.duration && math.Abs(n) < float64(math.MaxInt64/day):
		return time.Duration(n * float64(day)).Round(time.Millisecond).String()
	case f.date && n >= 0 && n <= lastDay:
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if from1904 {
			days += 1462
		} else if days < 60 { // Excel counts a 29 February 1900
			days++
		}
		at := epoch.AddDate(0, 0, int(days)).Add(time.Duration(fraction * float64(day))).Round(time.Millisecond)
		if n < 1 {
			return at.Format("15:04:05.999")
		}
		return strings.TrimSuffix(at.Format("2006-01-02 15:04:05.999"), " 00:00:00")
	case f.percent:
		n *= 100
	}
	digits := strings.TrimPrefix(stored, "-")
	if f.percent || strings.ContainsAny(digits, ".eE") { // beyond 15 digits, a fraction has only binary noise
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.15g", math.Abs(n)), 64)
		digits = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	text := strings.TrimSpace(f.before + strings.Repeat("0", max(f.width-len(digits), 0)) + digits + f.after)
	if n < 0 {
		return "-" + text
	}
	return text
}
