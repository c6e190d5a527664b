package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"shoal/pipeline/query"
)

// problem is the body of every answer that is not a success.
type problem struct {
	status  int
	Message string `json:"error"`
}

func (p *problem) Error() string { return p.Message }

func problemf(status int, format string, args ...any) error {
	return &problem{status, fmt.Sprintf(format, args...)}
}

// problemOf takes an error of no known kind for one of Redis or Kafka, which may pass.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, query.ErrNoUser):
		return &problem{http.StatusNotFound, err.Error()}
	case errors.Is(err, query.ErrBadCursor):
		return &problem{http.StatusBadRequest, err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return &problem{http.StatusGatewayTimeout, "Redis or Kafka did not answer in time: " + err.Error()}
	}
	return &problem{http.StatusServiceUnavailable, "cannot read the pipeline's state: " + err.Error()}
}

func writeError(w http.ResponseWriter, err error) {
	p := problemOf(err)
	switch p.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", "GET, HEAD")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, p.status, p)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeError(w, problemf(http.StatusInternalServerError, "cannot write the answer: %v", err))
		return
	}
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has gone
}
