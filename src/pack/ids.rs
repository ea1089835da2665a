//! Indices into the tables of one pack.

use index_vec::define_index_type;

define_index_type! { pub(crate) struct ComponentId = u32; }
define_index_type! { pub(crate) struct PromptId = u32; }
define_index_type! { pub(crate) struct ToolId = u32; }
define_index_type! { pub(crate) struct VariantId = u32; }
