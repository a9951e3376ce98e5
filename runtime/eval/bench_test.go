package eval_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"amux/gitops"
	"amux/runtime/agent"
	"amux/runtime/agent/builtin"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/eval"
	"amux/runtime/experts"
	"amux/runtime/state"
	"amux/runtime/task"
	"amux/runtime/turn"
	"amux/skills"
	"amux/testdata/standin/model"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agent.BuiltinCommand {
		must(0, builtin.Serve(context.Background(), os.Stdin, os.Stdout))
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// BenchmarkSuite takes turns between testing 100 cases once each and running as many bare
// Tasks, on the built-in agent and a model that answers at once.
func BenchmarkSuite(b *testing.B) {
	const cases, maxTasks = 100, 4
	ctx, home := b.Context(), b.TempDir()
	llm := model.Start(func(model.Request) model.Move { return model.Text("It takes a lock.") })
	defer llm.Close()
	library, store := must(gitops.Open(ctx, home, zerolog.Nop())), must(state.Open(ctx, home))
	defer library.Close()
	defer store.Close()
	local := must(agent.NewLocal(agent.LocalOptions{Home: home, Agents: map[string]agent.Config{"a": {BaseURL: llm.URL, Models: []string{"m"}}}}))
	defer local.Close()
	pipeline := must(change.NewPipeline(ctx, library, store, change.Policy{}, change.Deployment{}))
	approvals := approval.NewSessions(pipeline)
	starter := &task.Starter{Launcher: local, Library: library, Sessions: approvals, Settings: experts.NewSettings(library, store, nil)}
	executor := task.NewExecutor(starter, maxTasks)
	tasks := task.NewRunner(task.Options{Catalog: &experts.Catalog{Library: library}, Approvals: approvals, Store: store, Starter: starter, Executor: executor})
	defer tasks.Close()
	evaluator := &eval.Evaluator{Library: library, Pipeline: pipeline, Starter: starter, Executor: executor}

	var entries []string
	for i := range cases {
		entries = append(entries, fmt.Sprintf(`{"prompt": "Review %d.", "must_contain": ["lock"]}`, i))
	}
	expert, files := skills.Ref{Namespace: skills.Builtin, Name: "dba"}, skills.EmptyPack()
	maps.Copy(files, skills.Template(expert.Name))
	files["profiles/dba/evals/evals.json"] = skills.File{Data: []byte("[" + strings.Join(entries, ",") + "]")}
	must(library.InstallBuiltin(ctx, files))

	owner := turn.Caller{Sender: turn.Sender{Role: turn.Owner}, Life: ctx}
	var bare, suite time.Duration
	for b.Loop() {
		began := time.Now()
		var running errgroup.Group
		for i := range cases {
			running.Go(func() error {
				result, err := tasks.Run(ctx, owner, task.Request{Expert: expert, Prompt: fmt.Sprintf("Review %d.", i)})
				if err == nil && result.Status != turn.Succeeded {
					err = fmt.Errorf("a Task %s: %s", result.Status, result.Reason)
				}
				return err
			})
		}
		must(0, running.Wait())
		bare += time.Since(began)

		began = time.Now()
		told := &listener{owner: owner}
		must(0, evaluator.Test(ctx, told, eval.TestOptions{Expert: expert, Runs: 1}))
		if report := told.report; report.Count(turn.CasePassed) != cases {
			b.Fatalf("not every case passed: %+v", report.Cases[0])
		}
		suite += time.Since(began)
	}
	b.ReportMetric(float64(suite.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(bare.Nanoseconds())/float64(b.N), "tasks-ns/op")
	b.ReportMetric(float64(suite)/float64(bare), "times-tasks")
}

// A listener keeps the report of a test that needs no confirmation.
type listener struct {
	eval.Asker

	owner  turn.Caller
	report turn.TestReport
}

func (l *listener) Caller() turn.Caller { return l.owner }

func (l *listener) Tell(_ context.Context, p turn.Post) error {
	l.report, _ = p.(turn.TestReport)
	return nil
}
