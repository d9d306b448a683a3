//! Instruction selection and machine passes for GCN, CDNA and RDNA.
