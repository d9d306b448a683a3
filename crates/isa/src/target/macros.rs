//! The preprocessor macros that clang defines for a target.

use super::Target;
use crate::Feature;

impl Target {
    /// Names and values, sorted by name.
    pub fn macros(&self) -> Vec<(String, String)> {
        let gcn = !self.is_r600();
        let flags = [
            ("__AMDGPU__", true),
            ("__AMDGCN__", gcn),
            ("__R600__", !gcn),
            ("__HAS_FMAF__", self.has(Feature::Fma32)),
            ("__HAS_LDEXPF__", gcn),
            ("__HAS_FP64__", self.has(Feature::Fp64)),
            ("FP_FAST_FMA", gcn),
            ("FP_FAST_FMAF", self.has(Feature::FastFma32)),
        ];
        let bit = |name: String, on: bool| (name, u8::from(on).to_string());
        let mut macros: Vec<_> = flags.iter().filter(|flag| flag.1).map(|flag| bit(flag.0.to_owned(), true)).collect();
        macros.push(bit("__AMDGCN_CUMODE__".to_owned(), self.cu_mode()));
        if gcn {
            let identifier = self.name().replace('-', "_");
            macros.push(bit(format!("__{identifier}__"), true));
            macros.push(bit(format!("__{}__", self.generation().name().to_uppercase()), true));
            macros.push(("__amdgcn_processor__".to_owned(), format!("\"{identifier}\"")));
            macros.push(("__amdgcn_target_id__".to_owned(), format!("\"{self}\"")));
            macros.extend(self.named_features().map(|(name, on)| bit(format!("__amdgcn_feature_{name}__"), on)));
        }
        macros.sort();
        macros
    }
}
