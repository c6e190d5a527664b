// Package web serves the read-only HTTP API and the dashboard. docs/http.md is its manual.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline"
)

// DefaultAddress is on loopback, so that nothing is exposed unless someone asks for it.
const DefaultAddress = "127.0.0.1:8080"

const (
	// writeTime is how long a client may take to read an answer, or the next piece of a stream.
	writeTime    = 30 * time.Second
	shutdownTime = 2 * time.Second
)

// Config says what to serve.
type Config struct {
	Pipelines []*pipeline.Pipeline
	Log       *zap.Logger
	// Open handlers, by path, are served to anyone. Private ones are guarded like the API.
	Open, Private map[string]http.Handler
}

// Server is a bound address. A nil Server serves nothing.
type Server struct {
	listener net.Listener
	access   Access
}

// Listen binds an address. token is what requests must bear if that is beyond loopback.
func Listen(address, token string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w; give another --listen address, or off", err)
	}
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	return &Server{listener: listener, access: Access{Exposed: exposed, Token: token}}, nil
}

// Taken reports whether Listen failed because something else has the address.
func Taken(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }

// URL is where a browser on this machine finds the dashboard.
func (s *Server) URL() string {
	address := s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "http://localhost:" + strconv.Itoa(address.Port)
	}
	return "http://" + address.String()
}

// Close frees the address. Serve does so too.
func (s *Server) Close() {
	if s != nil {
		_ = s.listener.Close()
	}
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context, config Config) error {
	if s == nil {
		return nil
	}
	config.Log.Info("serving HTTP", zap.String("url", s.URL()))
	if s.access.Exposed && s.access.Token == "" {
		config.Log.Warn("the address is beyond loopback and SHOAL_TOKEN is not set, " +
			"so only the probes and metrics are served")
	}
	server := &http.Server{
		Handler:           NewHandler(ctx, config, s.access),
		ErrorLog:          zap.NewStdLog(config.Log),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      writeTime,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    512 << 10, // room for a lookup of 1,000 long ids
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot serve HTTP: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	_ = server.Shutdown(grace) // whoever is left is cut off next
	_ = server.Close()
	return nil
}
