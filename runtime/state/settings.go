package state

import (
	"context"
	"encoding/json"

	"amux/skills"
)

// Settings returns the values that are stored for an expert, by key.
func (s *Store) Settings(ctx context.Context, expert skills.Ref) (map[string]skills.Value, error) {
	var encoded []byte
	err := s.db.QueryRowContext(ctx, `SELECT json_group_object(key, json(value)) FROM settings WHERE expert = ?`, expert.String()).Scan(&encoded)
	if err != nil {
		return nil, err
	}
	var values map[string]skills.Value
	err = json.Unmarshal(encoded, &values)
	return values, err
}

// A StoredSetting is the value that is stored for one key of one expert.
type StoredSetting struct {
	Expert skills.Ref
	Key    string
	Value  skills.Value
}

func (s *Store) allSettings(ctx context.Context) (settings []StoredSetting, _ error) {
	const query = `SELECT json_group_array(json_object('Expert', expert, 'Key', key, 'Value', json(value))) FROM settings`
	var encoded []byte
	if err := s.db.QueryRowContext(ctx, query).Scan(&encoded); err != nil {
		return nil, err
	}
	err := json.Unmarshal(encoded, &settings)
	return settings, err
}

// SaveSetting stores one value.
func (s *Store) SaveSetting(ctx context.Context, expert skills.Ref, key string, value skills.Value) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `REPLACE INTO settings VALUES (?, ?, ?)`, expert.String(), key, string(encoded))
	return err
}

// DeleteSetting removes one value.
func (s *Store) DeleteSetting(ctx context.Context, expert skills.Ref, key string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM settings WHERE expert = ? AND key = ?`, expert.String(), key)
	return err
}
