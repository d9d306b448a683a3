//! The analyses and passes of wavecc that know no encoding.
