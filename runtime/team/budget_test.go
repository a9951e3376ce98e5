package team

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestADayBeginsAtItsFirstMoment(t *testing.T) {
	for zone, want := range map[string]string{
		"Asia/Shanghai":    "2024-09-08 00:00",
		"America/Santiago": "2024-09-08 01:00", // the clocks skip that midnight
	} {
		place, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		if got := startOfDay(time.Date(2024, 9, 7, 23, 59, 0, 0, place), 1).Format("2006-01-02 15:04"); got != want {
			t.Errorf("in %s the next day begins at %s, want %s", zone, got, want)
		}
	}
}
