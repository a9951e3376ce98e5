package slack

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A File is attached to a message.
type File struct {
	Name, Type string
	Data       []byte

	id     string
	length int // as announced before the upload
	shared *Message
}

// Attach stores a file for a person's Message.
func (s *Server) Attach(f File) *File {
	s.change(func() {
		f.id = "F" + rand.Text()
		s.files[f.id] = &f
	})
	return &f
}

// Describe returns a stored file as messages list it.
func (s *Server) Describe(f *File) Object {
	return Object{"id": f.id, "name": f.Name, "mimetype": f.Type, "size": len(f.Data), "url_private": s.URL + "/files-pri/" + f.id}
}

// download answers a request that may not read files as Slack does: with its sign-in page, and no error.
func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	data := []byte("<!DOCTYPE html><html><title>Sign in | Slack</title></html>")
	s.change(func() {
		if f := s.files[r.PathValue("id")]; f != nil && bearer(r) == BotToken && !slices.Contains(s.settings.Withheld, "files:read") {
			data = f.Data
		}
	})
	_, _ = w.Write(data)
}

func (s *Server) beginUpload(r *http.Request) (Object, string) {
	f := &File{Name: r.FormValue("filename"), id: "F" + rand.Text()}
	if f.length, _ = strconv.Atoi(r.FormValue("length")); f.length <= 0 || f.Name == "" {
		return nil, "invalid_arguments"
	}
	s.files[f.id] = f
	return Object{"file_id": f.id, "upload_url": s.URL + "/upload/" + f.id}, ""
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	data, _ := io.ReadAll(part) // the length is checked later
	s.change(func() { s.files[r.PathValue("id")].Data = data })
}

// completeUpload answers at once, and shows the file later.
func (s *Server) completeUpload(r *http.Request) (Object, string) {
	var listed []struct{ ID string }
	if json.Unmarshal([]byte(r.FormValue("files")), &listed) != nil || len(listed) != 1 {
		return nil, "invalid_arguments"
	}
	f := s.files[listed[0].ID]
	if f == nil || len(f.Data) != f.length {
		return nil, "file_not_found"
	}
	m := Message{Channel: r.FormValue("channel_id"), Thread: r.FormValue("thread_ts"), User: BotUser, File: f}
	time.AfterFunc(s.settings.ShareDelay, func() { s.change(func() { f.shared = s.store(m) }) })
	return Object{"files": []Object{{"id": f.id, "title": f.Name}}}, ""
}

func (s *Server) fileInfo(r *http.Request) (Object, string) {
	f, shares := s.files[r.FormValue("file")], Object{}
	if f == nil {
		return nil, "file_not_found"
	}
	if m := f.shared; m != nil {
		visibility := "private"
		if strings.HasPrefix(m.Channel, "C") {
			visibility = "public"
		}
		shares[visibility] = Object{m.Channel: []Object{{"ts": m.TS, "thread_ts": m.Thread}}}
	}
	info := s.Describe(f)
	info["shares"] = shares
	return Object{"file": info}, ""
}
