package formats

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/npy"
	"github.com/genscore/genscore/internal/formats/source"
)

// The arrays of the .npz files that the Python package's Features.save writes.
const (
	featureSpaceArray = "feature_space"
	featuresArray     = "features"
	labelsArray       = "labels"
)

// readFeatureSpace moves an archive's feature space to the session's parameters, and selects its features or its
// labels by default. It returns the names of the remaining arrays.
func readFeatureSpace(session *source.Session, names []string, files map[string]*zip.File) ([]string, error) {
	file := files[featureSpaceArray]
	if file == nil || len(names) == 1 {
		return names, nil
	}
	space, err := readZipText(session, file)
	if err == nil {
		err = dataset.ValidateFeatureSpace(space)
	}
	if err == nil {
		err = dataset.MatchFeatureSpaces(space, "the parameter feature_space", session.Params.FeatureSpace)
	}
	if err != nil {
		return nil, source.Invalidf("array %q: %v", featureSpaceArray, err)
	}
	session.Params.FeatureSpace = space
	defaultArray := featuresArray
	if session.Params.Labels {
		defaultArray = labelsArray
	}
	if session.Params.Array == "" && files[defaultArray] != nil {
		session.Params.Array = defaultArray
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == featureSpaceArray }), nil
}

// readZipText reads an entry that is an .npy file of one string.
func readZipText(session *source.Session, file *zip.File) (string, error) {
	// UTF-32 text after an .npy header.
	const maxEntryBytes = 4*dataset.MaxFeatureSpaceBytes + 1024
	entry, err := file.Open()
	if err != nil {
		return "", err
	}
	defer entry.Close()
	// The entry has its own session, so that it does not change the description of how the file was read.
	entrySession, err := source.NewSession(session.Context, Options{Limits: Limits{MaxRows: 1, MaxDims: 1}})
	if err != nil {
		return "", err
	}
	content, err := npy.Read(entrySession.NewStream(io.LimitReader(entry, maxEntryBytes)))
	if text, isMatrix := content.(*dataset.Matrix); err == nil && isMatrix && len(text.Classes()) == 1 {
		return text.Classes()[0], nil
	}
	return "", fmt.Errorf("is not one string of at most %d bytes; save it as one", dataset.MaxFeatureSpaceBytes)
}
