package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"
)

// modificationTime is fixed, so that the archives of a commit are reproducible.
var modificationTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func writeTar(w io.Writer, rootDirectory string, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	err := copyFiles(files, func(f file, size int) (io.Writer, error) {
		return archive, archive.WriteHeader(&tar.Header{
			Name: path.Join(rootDirectory, f.name), Size: int64(size), Mode: int64(f.mode), ModTime: modificationTime,
		})
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, rootDirectory string, files []file) error {
	archive := zip.NewWriter(w)
	err := copyFiles(files, func(f file, _ int) (io.Writer, error) {
		header := &zip.FileHeader{
			Name:     path.Join(rootDirectory, f.name),
			Method:   zip.Deflate,
			Modified: modificationTime,
		}
		header.SetMode(f.mode)
		return archive.CreateHeader(header)
	})
	return errors.Join(err, archive.Close())
}

func copyToDirectory(outputDirectory string, files []file) error {
	for _, f := range files {
		destination := filepath.Join(outputDirectory, f.name)
		content, err := os.ReadFile(f.source)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(destination), 0o755)); err != nil {
			return err
		}
		if err := os.WriteFile(destination, content, f.mode); err != nil {
			return err
		}
	}
	return nil
}

func copyFiles(files []file, createMember func(f file, size int) (io.Writer, error)) error {
	for _, f := range files {
		content, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		member, err := createMember(f, len(content))
		if err != nil {
			return err
		}
		if _, err := member.Write(content); err != nil {
			return err
		}
	}
	return nil
}
