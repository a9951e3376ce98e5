// Package testreport writes the result of saved tests as JUnit XML, for a CI system.
// What a model or a user wrote stays text in it.
package testreport

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"amux/bridge"
	"amux/bridge/visible"
	"amux/runtime/turn"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
	Notes   string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Source  string     `xml:"classname,attr"`
	Failure *junitMark `xml:"failure"`
	Error   *junitMark `xml:"error"`
	Skipped *junitMark `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitMark struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a document with one testcase for each case, and one more if the test fails for another
// reason than a case. So it has a failure or an error exactly when the command fails.
func JUnit(r turn.TestReport) ([]byte, error) {
	suite := junitSuite{junitCounts: junitCounts{Name: r.Target.String(), Tests: len(r.Cases)}, Notes: visible.Text(strings.Join(notes(r), "\n"))}
	for _, c := range r.Cases {
		test := junitCase{Name: c.ID, Source: c.Source}
		mark := &junitMark{Message: visible.Text(headline(c))}
		switch {
		case c.Status == turn.CaseFailed || c.Status == turn.CaseRegressed:
			test.Failure, mark.Text = mark, visible.Text(evidence(c))
			suite.Failures++
		case c.Status == turn.CaseError:
			test.Error = mark
			suite.Errors++
		case len(c.Runs) == 0 || c.Status == turn.CaseUnclear && r.CutShort:
			test.Skipped = mark
			suite.Skipped++
		default:
			test.Output = mark.Message
		}
		suite.Cases = append(suite.Cases, test)
	}
	if faults := bridge.English.TestFaults(r); len(faults) > 0 {
		mark := &junitMark{Message: visible.Text(strings.Join(faults, " ")), Text: suite.Notes}
		suite.Cases = append(suite.Cases, junitCase{Name: "the whole test", Source: r.Target.String(), Error: mark})
		suite.Tests, suite.Errors = suite.Tests+1, suite.Errors+1
	}
	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return []byte(xml.Header + string(document) + "\n"), err
}

// notes returns what a reader must know besides the cases.
func notes(r turn.TestReport) (lines []string) {
	lines = bridge.English.TestFaults(r)
	for _, warning := range r.Warnings {
		lines = append(lines, bridge.English.Warning(warning))
	}
	return lines
}

// headline says in a line what became of a case.
func headline(c turn.CaseResult) string {
	line := string(c.Status)
	if len(c.Baseline) > 0 {
		line += fmt.Sprintf(", old passed %d of %d, new %d", c.Baseline.Passed(), len(c.Baseline), c.Runs.Passed())
	} else if len(c.Runs) > 0 {
		line += fmt.Sprintf(", passed %d of %d", c.Runs.Passed(), len(c.Runs))
	}
	if c.Reason != "" {
		line += ": " + c.Reason
	}
	return line
}

// evidence shows the first run that failed.
func evidence(c turn.CaseResult) string {
	run := cmp.Or(c.Runs.First(turn.CaseFailed), &turn.CaseRun{})
	text := fmt.Sprintf("Asked:\n%s\n\nAnswered:\n%s\n", c.Prompt, run.Answer)
	if run.Evidence != "" {
		text += fmt.Sprintf("\nThe grader said:\n%s\n", run.Evidence)
	}
	return text
}
