package gitops

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"amux/skills"
)

// editedAtRandom returns files with a few lines changed, and perhaps a file added, moved, deleted or made executable.
func editedAtRandom(random *rand.Rand, files skills.Files, who string) skills.Files {
	files = maps.Clone(files)
	for n := range 1 + random.IntN(3) {
		paths := slices.Sorted(maps.Keys(files))
		path := paths[random.IntN(len(paths))]
		file := files[path]
		lines := strings.SplitAfter(string(file.Data), "\n")
		at := random.IntN(len(lines))
		switch random.IntN(10) {
		case 0:
			delete(files, path)
		case 1:
			delete(files, path)
			files[path+"."+who] = file
		case 2:
			files["s/new.md"] = skills.File{Data: []byte(who)}
		case 3:
			files[path] = skills.File{Data: file.Data, Executable: true}
		default:
			lines = slices.Replace(lines, at, at+random.IntN(2), fmt.Sprintf("%s %d\n", who, n))
			files[path] = skills.File{Data: []byte(strings.Join(lines, "")), Executable: file.Executable}
		}
	}
	return files
}

// plainMerge merges in an ordinary work tree, and returns nil if git reports a conflict.
func plainMerge(t *testing.T, base, mine, theirs skills.Files) skills.Files {
	dir := t.TempDir()
	run := func(args ...string) error {
		_, err := plainGit(dir, "", args...)
		return err
	}
	commit := func(files skills.Files) {
		succeed(t, os.RemoveAll(dir+"/s"))
		succeed(t, files.Write(dir))
		succeed(t, run("add", "-A"))
		succeed(t, run("commit", "-q", "--allow-empty", "-m", "Edit"))
	}
	succeed(t, run("init", "-q", "-b", "theirs"))
	commit(base)
	commit(theirs)
	succeed(t, run("checkout", "-q", "-b", "mine", "HEAD^"))
	commit(mine)
	if run("merge", "-q", "--no-edit", "theirs") != nil {
		return nil
	}
	merged, err := skills.ReadUnits(os.DirFS(dir), "s")
	succeed(t, err)
	return merged
}

func TestWhatMergesInPlainGitMergesToTheSameBytes(t *testing.T) {
	t.Parallel()
	library, clean := emptyTestHome(t).open(t), 0
	const rounds = 12
	for seed := range uint64(rounds) {
		random, base := rand.New(rand.NewPCG(seed, 0)), skills.Files{}
		for i, format := range []string{"a %d\n", "b %d\r\n", "\xe9 %d\n", "\x00 %d\n"} {
			var text []byte
			for line := range 9 {
				text = fmt.Appendf(text, format, line)
			}
			base[fmt.Sprint("s/", i)] = skills.File{Data: text}
		}
		mine, theirs := editedAtRandom(random, base, "mine"), editedAtRandom(random, base, "theirs")
		got, conflicts, err := library.MergeFiles(t.Context(), base, mine, theirs, "")
		succeed(t, err)
		if want := plainMerge(t, base, mine, theirs); !got.Equal(want) || (want == nil) != (len(conflicts) > 0) {
			t.Fatalf("seed %d: got %v with the conflicts %v, want %v", seed, got, conflicts, want)
		} else if want != nil {
			clean++
			continue
		}
		for _, prefer := range []Preference{Mine, Theirs} {
			if _, left, err := library.MergeFiles(t.Context(), base, mine, theirs, prefer); err != nil || len(left) > 0 {
				t.Fatalf("seed %d: --prefer %s leaves %v, %v", seed, prefer, left, err)
			}
		}
	}
	if clean == 0 || clean == rounds {
		t.Fatalf("%d of %d merges were clean; the seeds must give both kinds", clean, rounds)
	}
}

func TestAPreferenceTakesTheWholeFileWhereLinesCannotMerge(t *testing.T) {
	t.Parallel()
	files := func(pairs ...string) skills.Files {
		all := skills.Files{}
		for pair := range slices.Chunk(pairs, 2) {
			all[pair[0]] = skills.File{Data: []byte(pair[1])}
		}
		return all
	}
	base := files("picture", "\x00base", "deleted", "base\n", "moved", "the same\n")
	mine := files("picture", "\x00mine", "deleted", "mine\n", "here", "the same\n", "clash", "a file\n")
	theirs := files("picture", "\x00theirs", "there", "the same\n", "clash/inside", "in a folder\n")
	library := emptyTestHome(t).open(t)
	for prefer, want := range map[Preference]skills.Files{Mine: mine, Theirs: theirs} {
		if got, _, err := library.MergeFiles(t.Context(), base, mine, theirs, prefer); err != nil || !got.Equal(want) {
			t.Errorf("--prefer %s gives %v, %v", prefer, slices.Sorted(maps.Keys(got)), err)
		}
	}
}
