package turn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Lack is an MCP server or a secret of an expert's that a run had to go without.
type Lack struct {
	Kind   LackKind `json:"kind"`
	Name   string   `json:"name"`
	Reason string   `json:"reason"`
}

// A LackKind says what a run went without.
type LackKind string

// The kinds.
const (
	LackedServer LackKind = "mcp_server"
	LackedSecret LackKind = "secret"
)

func (l Lack) String() string {
	if l.Kind == LackedSecret {
		return fmt.Sprintf("the secret %s (%s)", l.Name, l.Reason)
	}
	return fmt.Sprintf("the MCP server %s (%s)", l.Name, l.Reason)
}

// Lacks are all that one run went without.
type Lacks []Lack

func (lacks Lacks) String() string {
	var names []string
	for _, lack := range lacks {
		names = append(names, lack.String())
	}
	return strings.Join(names, ", and ")
}

func (Lacks) post() {}

// A LackLog collects what a run goes without, and what the Tasks that it starts do. It is safe for concurrent use.
type LackLog struct {
	parent *LackLog

	mu    sync.Mutex
	lacks Lacks
}

type lackLogKey struct{}

// WithLackLog returns the context of a run, and the log that NoteLack fills under it.
func WithLackLog(ctx context.Context) (context.Context, *LackLog) {
	log := &LackLog{}
	log.parent, _ = ctx.Value(lackLogKey{}).(*LackLog)
	return context.WithValue(ctx, lackLogKey{}, log), log
}

// NoteLack records a lack for the run that ctx belongs to, if there is one, and for those that started it.
func NoteLack(ctx context.Context, lack Lack) {
	for log, _ := ctx.Value(lackLogKey{}).(*LackLog); log != nil; log = log.parent {
		log.add(lack)
	}
}

func (l *LackLog) add(lack Lack) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.lacks, func(known Lack) bool { return known.Kind == lack.Kind && known.Name == lack.Name }) {
		l.lacks = append(l.lacks, lack)
	}
}

// Lacks returns each thing that has been lacked so far, with the first reason.
func (l *LackLog) Lacks() Lacks {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lacks)
}
