package bot

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSorterUndoesOvertaking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, random := newSorter(), rand.New(rand.NewPCG(1, 2))
		var got, want []time.Time
		released := make(chan struct{})
		go func() {
			s.release(func(in *Incoming) { got = append(got, in.Written) })
			close(released)
		}()
		var handlers sync.WaitGroup
		for i := range 500 {
			in, isNew := &Incoming{Written: time.Now()}, i%7 != 0
			if isNew {
				want = append(want, in.Written)
			}
			overtaken, disk := time.Duration(random.Int64N(int64(settleTime))), time.Duration(random.Int64N(int64(time.Second)))
			handlers.Go(func() {
				time.Sleep(overtaken)
				recorded := s.add(in)
				time.Sleep(disk)
				recorded <- isNew
			})
			time.Sleep(10 * time.Millisecond)
		}
		handlers.Wait()
		s.close()
		<-released
		if !slices.Equal(got, want) {
			t.Errorf("got %d messages, want the %d new ones in the order of writing", len(got), len(want))
		}
	})
}

func TestClickKeepsItsPlaceWhateverTheClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, skew := range []time.Duration{-time.Hour, time.Hour} {
			s, written := newSorter(), time.Now().Add(skew)
			click := &Incoming{Kind: Click}
			want := []*Incoming{{Written: written}, click, {Written: written.Add(time.Millisecond)}}
			for _, in := range want {
				s.add(in) <- true
			}
			s.close()
			var got []*Incoming
			s.release(func(in *Incoming) { got = append(got, in) })
			if !slices.Equal(got, want) {
				t.Errorf("with the platform's clock off by %v, the click is number %d of 3", skew, slices.Index(got, click)+1)
			}
		}
	})
}
