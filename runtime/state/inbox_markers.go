package state

import "context"

// A BusyMarker is the reaction that a bot puts on a message while it answers it.
// It is stored so that it can still be taken off after a crash.
type BusyMarker struct{ Message, Reaction string }

// SaveBusyMarker records that a marker is on.
func (in *Inbox) SaveBusyMarker(ctx context.Context, m BusyMarker) error {
	_, err := in.write(ctx, `INSERT OR IGNORE INTO busy_markers VALUES (?, ?, ?)`, m.Message, m.Reaction)
	return err
}

// DeleteBusyMarker records that a marker is off.
func (in *Inbox) DeleteBusyMarker(ctx context.Context, m BusyMarker) error {
	_, err := in.write(ctx, `DELETE FROM busy_markers WHERE bot = ? AND message = ? AND reaction = ?`, m.Message, m.Reaction)
	return err
}

// BusyMarkers returns the markers that are on.
func (in *Inbox) BusyMarkers(ctx context.Context) (all []BusyMarker, err error) {
	rows, err := in.store.db.QueryContext(ctx, `SELECT message, reaction FROM busy_markers WHERE bot = ?`, in.bot)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var m BusyMarker
		if err := rows.Scan(&m.Message, &m.Reaction); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, rows.Err()
}
