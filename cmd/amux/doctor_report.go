package main

import (
	"context"
	"fmt"
	"strings"

	"amux/bridge"
)

// A report prints a line for each check, as it ends. It implements bot.Report.
type report struct {
	subject  string // goes before each topic
	failures *int
	// Once this returns an error nothing is printed, since an interrupted check has no result.
	interrupted func() error
}

func newReport(ctx context.Context) report { return report{failures: new(int), interrupted: ctx.Err} }

func (r report) about(subject string) report {
	r.subject = subject
	return r
}

func (r report) Pass(topic, format string, args ...any) {
	r.line("ok", topic, fmt.Sprintf(format, args...))
}

func (r report) Warn(topic string, err error) { r.line("warn", topic, bridge.English.Explain(err)) }

func (r report) Fail(topic string, err error) {
	*r.failures++
	r.line("FAIL", topic, bridge.English.Explain(err))
}

func (r report) line(verdict, topic, text string) {
	if r.interrupted() == nil {
		say("%-4s  %s", verdict, strings.Join(strings.Fields(r.subject+" "+topic+": "+text), " "))
	}
}
