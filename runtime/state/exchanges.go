package state

import (
	"context"
	"database/sql"
	"encoding/json"

	"amux/runtime/turn"
)

// keptExchanges is how many of its latest exchanges a Session keeps.
const keptExchanges = 20

// Exchanges holds the latest questions and answers of each stored Session.
type Exchanges struct{ store *Store }

// Exchanges returns the Exchanges of s.
func (s *Store) Exchanges() Exchanges { return Exchanges{s} }

// Add numbers and stores a Session's next exchange, without waiting for the disk.
func (x Exchanges) Add(session turn.SessionID, exchange turn.Exchange, failed func(error)) {
	x.store.background.add(func(ctx context.Context, tx *sql.Tx) error {
		record, err := json.Marshal(exchange)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO exchanges SELECT ?1, id, (SELECT ifnull(max(number), 0) + 1 FROM exchanges WHERE session = ?2), ?3
			FROM sessions WHERE id = ?2`, exchange.Turn, session, string(record))
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			DELETE FROM exchanges WHERE session = ?1 AND number <= (SELECT max(number) FROM exchanges WHERE session = ?1) - ?2`,
			session, keptExchanges)
		return err
	}, failed)
}

// Of returns the exchanges that a Session keeps, oldest first.
func (x Exchanges) Of(ctx context.Context, session turn.SessionID) (exchanges []turn.Exchange, err error) {
	if err := x.store.background.wait(ctx); err != nil {
		return nil, err
	}
	err = x.store.queryJSON(ctx, &exchanges, `
		SELECT json_group_array(json_set(record, '$.number', number) ORDER BY number) FROM exchanges WHERE session = ?`, session)
	return exchanges, err
}
