package judge0

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
)

// showBatch holds one submission in memory at a time, since together they can be far larger than a request.
func (s *server) showBatch(w http.ResponseWriter, r *http.Request, call api.Call) {
	tokens := list(cmp.Or(r.Header.Get("Tokens"), r.URL.Query().Get("tokens")))
	v, err := viewOf(queryParams(r))
	if err = cmp.Or(err, checkBatchSize(len(tokens))); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	// That changes the reply's status, so it takes a pass of its own.
	isNotText := func(token string) bool {
		_, err := s.describeAnywhere(r.Context(), call, token, v)
		return errors.Is(err, errNotText)
	}
	if !v.isBase64 && slices.ContainsFunc(tokens, isNotText) {
		refuse(w, http.StatusBadRequest, "some attributes for one or more submissions "+useBase64)
		return
	}

	api.BeginJSON(w, http.StatusOK)
	before := `{"submissions":[`
	for _, token := range tokens {
		shown, err := s.describeAnywhere(r.Context(), call, token, v)
		switch {
		case errors.Is(err, errNotText):
			// It has ended since the first pass. The next poll gets the error.
			shown, _ = v.show(unfinishedRecord(token))
		case err != nil && !errors.Is(err, sandpit.ErrNotFound):
			// Null would say that there is no such submission.
			panic(http.ErrAbortHandler)
		}
		encoded, _ := json.Marshal(shown)
		_, _ = io.WriteString(w, before)
		if _, err := w.Write(encoded); err != nil {
			return
		}
		before = ","
	}
	_, _ = io.WriteString(w, "]}\n")
}

// describeAnywhere also finds another replica's submission, since a client polls together what it sent apart.
func (s *server) describeAnywhere(ctx context.Context, call api.Call, token string, v view) (object, error) {
	rec := &record{Texts: map[string]string{}}
	query := url.Values{"fields": {strings.Join(v.fields, ",")}, "base64_encoded": {"true"}}
	switch isElsewhere, err := call.AskOwner(token, "/submissions/"+url.PathEscape(token)+"?"+query.Encode(), &rec.Values); {
	case !isElsewhere:
		return s.describe(ctx, call, token, v)
	case err != nil:
		return nil, errNoSubmission
	}
	for _, name := range slices.Concat(inputFields, outputFields) {
		var encoded *string
		if json.Unmarshal(rec.Values[name], &encoded) == nil && encoded != nil {
			rec.Texts[name] = decode64(*encoded)
		}
	}
	return v.show(rec)
}
