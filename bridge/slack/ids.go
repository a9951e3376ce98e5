package slack

import (
	"strconv"
	"strings"
	"time"
)

// A timestamp is Slack's ts: seconds, a dot and microseconds. It dates a message, and names it within its channel.
type timestamp string

// time is zero if ts is malformed. It never goes through a float, which would lose the last digits.
func (ts timestamp) time() time.Time {
	whole, fraction, _ := strings.Cut(string(ts), ".")
	seconds, err := strconv.ParseUint(whole, 10, 40)
	nanoseconds, fractionErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	if err != nil || fractionErr != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), int64(nanoseconds))
}

// messageID names a message among those of every channel. It is empty if either part is.
func messageID(channel string, ts timestamp) string {
	if channel == "" || ts == "" {
		return ""
	}
	return channel + "/" + string(ts)
}

// threadID names the thread under a message, which has another anchor than that message.
func threadID(channel string, root timestamp) string {
	if id := messageID(channel, root); id != "" {
		return id + "/thread"
	}
	return ""
}

// splitID undoes messageID and threadID.
func splitID(id string) (channel, ts string) {
	channel, ts, _ = strings.Cut(strings.TrimSuffix(id, "/thread"), "/")
	return channel, ts
}
