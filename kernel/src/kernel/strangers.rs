//! What a host says about packs that it does not trust, and about those that it does.

use super::Builder;
use crate::Budgets;
use crate::pack::is_pack_id;

/// Budgets and permissions.
///
/// What a host gives to one pack goes by its id, which anyone can write into a manifest. So it holds
/// only while no other installed pack has that id. Give it only to packs that you always ship.
impl<H: 'static> Builder<H> {
    /// Replaces the default limits.
    pub fn budgets(mut self, budgets: Budgets) -> Self {
        self.declared.budgets = budgets;
        self
    }

    /// Gives one pack other limits than the rest. The totals, the depths, `failures` and the limits on files stay
    /// those of [`budgets`](Self::budgets).
    ///
    /// ```
    /// use rekindle::{Budgets, Kernel};
    ///
    /// let mut strangers = Budgets::default();
    /// strangers.call_time = std::time::Duration::from_millis(2);
    /// let builder = Kernel::<()>::in_memory().budgets(strangers).pack_budgets("base", Budgets::default());
    /// ```
    pub fn pack_budgets(mut self, id: &str, budgets: Budgets) -> Self {
        self.check_id(id);
        self.declared.pack_budgets.insert(id.to_owned(), budgets);
        self
    }

    /// Declares a permission, which [functions](crate::Function::permission) can need. A pack asks for it in its
    /// manifest, and the player grants it. `about` tells the player what it lets a pack do.
    ///
    /// ```
    /// use rekindle::{Function, Kernel};
    ///
    /// Kernel::<()>::in_memory()
    ///     .permission("clipboard", "read what you have copied")
    ///     .function(Function::new("paste").permission("clipboard"), |_: &mut ()| "…".to_owned());
    /// ```
    pub fn permission(mut self, name: &str, about: &str) -> Self {
        let is_taken = self.declared.permissions.insert(name.to_owned(), about.to_owned()).is_some();
        self.check_name("permission", name, is_taken);
        self
    }

    /// Grants a permission to a pack that the host ships, without asking the player. Its manifest still has to ask for it.
    pub fn allow(mut self, id: &str, permission: &str) -> Self {
        self.check_id(id);
        self.declared.allowed.entry(id.to_owned()).or_default().push(permission.to_owned());
        self
    }

    fn check_id(&mut self, id: &str) {
        if !is_pack_id(id) {
            self.mistake(format!("`{id}` is not a pack id"));
        }
    }

    /// For `build`, when all has been declared.
    pub(super) fn settle_trust(&mut self) {
        let declared = &mut self.declared;
        declared.pack_budgets.values_mut().for_each(|own| *own = declared.budgets.with_those_of_a_pack(*own));
        let functions = self.setup.functions.iter().filter(|function| function.described.permission.is_some());
        let pure = functions.clone().find(|function| function.pure).map(|function| {
            format!(
                "`{}` needs a permission, so it acts outside the game, and cannot be `pure`",
                function.described.name
            )
        });
        let mut named = functions.flat_map(|it| &it.described.permission).chain(declared.allowed.values().flatten());
        let unknown = named.find(|name| !declared.permissions.contains_key(*name));
        let unknown = unknown.map(|name| format!("the permission `{name}` is not declared"));
        pure.or(unknown).into_iter().for_each(|mistake| self.mistake(mistake));
    }
}
