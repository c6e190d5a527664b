// Package registry fetches schemas from a Confluent-compatible Schema Registry.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"shoal/stages/decode"
)

const (
	timeout       = 5 * time.Second
	maxAnswer     = 4 << 20
	maxReferences = 100

	// An id that the registry lacks is not asked for again for a while, so that a run of bad records costs one request.
	unknownFor = 10 * time.Second
	maxAnswers = 1000

	schemaNotFound = 40403 // the registry's error code; a bare 404 may come from a proxy or a wrong URL
)

// Config says how to reach a registry.
type Config struct {
	// URL may hold the user and the password itself.
	URL            string
	User, Password string
	// Token, unless nil, gives the bearer token for each request.
	Token func() (string, error)
	// Headers are sent with each request.
	Headers map[string]string
	// Context is the schema context that holds the ids, or empty for the default one.
	Context string
	TLS     *tls.Config
}

// Client is a decode.Registry that goroutines may share.
type Client struct {
	ctx    context.Context //nolint:containedctx // decoders, which do no I/O of their own, have none to pass
	base   *url.URL
	config Config
	http   *http.Client

	mu      sync.Mutex
	answers map[decode.SchemaID]answer
}

type answer struct {
	schema       decode.Schema
	unknownUntil time.Time
}

// New returns a client whose requests end with ctx. It does not connect yet.
func New(ctx context.Context, config Config) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the schema registry's address must be a URL such as https://registry.example:8081")
	}
	if config.User != "" || config.Password != "" {
		base.User = url.UserPassword(cmp.Or(config.User, base.User.Username()), config.Password)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS,
		IdleConnTimeout: time.Minute}
	client := &http.Client{Transport: transport, Timeout: timeout}
	return &Client{ctx: ctx, base: base, config: config, http: client, answers: map[decode.SchemaID]answer{}}, nil
}

// Schema returns a schema with all that it refers to.
func (c *Client) Schema(id decode.SchemaID) (decode.Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.answers[id]
	if known.schema.Files != nil {
		return known.schema, nil
	} else if time.Now().Before(known.unknownUntil) {
		return decode.Schema{}, decode.ErrNoSuchSchema
	}
	if len(c.answers) >= maxAnswers {
		clear(c.answers)
	}
	schema, err := c.fetch(id)
	switch {
	case errors.Is(err, decode.ErrNoSuchSchema):
		c.answers[id] = answer{unknownUntil: time.Now().Add(unknownFor)}
	case err != nil:
		return schema, fmt.Errorf("schema %s from the registry at %s: %w", id, c.base.Host, err)
	default:
		c.answers[id] = answer{schema: schema}
	}
	return schema, err
}

type document struct {
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int    `json:"error_code"`
	Message   string `json:"message"`
}

func (c *Client) fetch(id decode.SchemaID) (schema decode.Schema, err error) {
	kind := "ids"
	if id.GUID != [16]byte{} {
		kind = "guids"
	}
	root, err := c.get("schemas", kind, id.String())
	if root.ErrorCode == schemaNotFound {
		return schema, decode.ErrNoSuchSchema
	} else if err != nil {
		return schema, err
	}
	schema.Format = strings.ToLower(cmp.Or(root.SchemaType, "avro"))
	var seen []string
	var add func(name string, d document) error
	add = func(name string, d document) error {
		for _, reference := range d.References {
			if slices.Contains(seen, reference.Name) {
				continue
			}
			seen = append(seen, reference.Name)
			if len(seen) > maxReferences {
				return fmt.Errorf("it refers to over %d others, which is the limit", maxReferences)
			}
			subject := url.PathEscape(c.qualified(reference.Subject))
			referred, err := c.get("subjects", subject, "versions", strconv.Itoa(reference.Version))
			if err == nil {
				err = add(reference.Name, referred)
			}
			if err != nil {
				return err
			}
		}
		schema.Files = append(schema.Files, decode.SchemaFile{Name: name, Text: d.Schema})
		return nil
	}
	err = add("schema-"+id.String(), root)
	return schema, err
}

// qualified puts a subject in the client's context, unless it names its own.
func (c *Client) qualified(subject string) string {
	if c.config.Context == "" || strings.HasPrefix(subject, ":.") {
		return subject
	}
	return ":." + strings.Trim(c.config.Context, ":.") + ":" + subject
}

func (c *Client) get(path ...string) (d document, err error) {
	address := c.base.JoinPath(path...)
	if path[0] == "subjects" {
		address.RawQuery = "deleted=true" // old records still need a version that was retired
	} else if c.config.Context != "" {
		address.RawQuery = url.Values{"subject": {c.qualified("")}}.Encode()
	}
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return d, err
	}
	for name, value := range c.config.Headers {
		request.Header.Set(name, value)
	}
	if c.config.Token != nil {
		token, err := c.config.Token()
		if err != nil {
			return d, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return d, errors.Unwrap(err) // without the URL, which names the user
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&d)
	switch {
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return document{}, fmt.Errorf("it answered %s; check the registry's user, password or token", response.Status)
	case response.StatusCode != http.StatusOK:
		return d, fmt.Errorf("it answered %s %.200q", response.Status, d.Message)
	case err != nil || d.Schema == "":
		return d, fmt.Errorf("its answer is not a schema of up to %d MiB; check the URL", maxAnswer>>20)
	}
	return d, nil
}
