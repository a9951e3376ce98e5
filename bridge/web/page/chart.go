package page

import (
	"fmt"
	"math"
	"strconv"
)

// A Chart is drawn as inline SVG. Its places are percentages, so that it fits any width and its text keeps its size.
type Chart struct {
	Title  string
	Points []Point
	// Joined draws a line through the points, in place of a column under each.
	Joined bool
	// Top and Middle label the upper two lines of the scale.
	Top, Middle string
	// Width is that of a column.
	Width Percent
}

// A Point is one value of a Chart.
type Point struct {
	Label string // under the chart, for the first and the last
	Value float64
	Text  string // all that it stands for, in words
	Link  string
	// Hollow sets it apart, and keeps it off the line.
	Hollow bool

	X, Y, Left, Height Percent
	// From is the point that the line comes from.
	From *Point
}

// A Percent is a place or a length in a Chart.
type Percent float64

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// Columns returns a chart of amounts, on a scale that ends at a round number.
func Columns(title string, points []Point) Chart {
	most := 0.0
	for _, p := range points {
		most = max(most, p.Value)
	}
	top := 2.0
	if most > 0 {
		step := 2 * math.Pow(10, math.Floor(math.Log10(most/2)))
		top = math.Ceil(most/step) * step
	}
	return Chart{Title: title, Points: points, Top: short(top), Middle: short(top / 2)}.placed(top)
}

// Rates returns a line through values from 0 to 1.
func Rates(title string, points []Point) Chart {
	return Chart{Title: title, Points: points, Joined: true, Top: "100%", Middle: "50%"}.placed(1)
}

func (c Chart) placed(top float64) Chart {
	slot := 100 / Percent(max(1, len(c.Points)))
	c.Width = slot * 0.7
	var last *Point
	for i := range c.Points {
		p := &c.Points[i]
		p.X, p.Height = slot*(Percent(i)+0.5), Percent(100*p.Value/top)
		p.Y, p.Left = 100-p.Height, p.X-c.Width/2
		if !p.Hollow {
			p.From, last = last, p
		}
	}
	return c
}

// Last returns the last point, unless that is also the first.
func (c Chart) Last() *Point {
	if len(c.Points) < 2 {
		return nil
	}
	return &c.Points[len(c.Points)-1]
}

func short(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.3gM", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.3gk", n/1e3)
	}
	return fmt.Sprintf("%.3g", n)
}

// Share words a rate from 0 to 1, or the lack of one. It rounds down, so that only a perfect one is 100%.
func Share(rate *float64) string {
	const slack = 1e-9 // for a sum of fractions
	if rate == nil {
		return "-"
	}
	return strconv.Itoa(int(100**rate+slack)) + "%"
}
