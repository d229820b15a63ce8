-- The language server with a real client, which is set up by the manual's own lines.
-- `.ci/editors` runs this, with the manual's page and a copy of the sample project.
local page, project = arg[1], arg[2]
local lines = table.concat(vim.fn.readfile(page), "\n"):match("```lua\n(.-)```")
assert(load(lines))()
vim.cmd("filetype on")

---@param what string
---@param found any
---@param wanted any
local function expect(what, found, wanted)
  assert(vim.deep_equal(found, wanted), ("%s: found %s, wanted %s"):format(what, vim.inspect(found), vim.inspect(wanted)))
  io.write("ok: ", what, "\n")
end

---@param what string
---@param holds fun(): boolean
local function wait_for(what, holds)
  assert(vim.wait(60000, holds, 10), what .. " never came; shown: " .. vim.inspect(vim.diagnostic.get()))
end

--- Puts the cursor on the first letter of `text`.
---@param text string
local function go_to(text)
  assert(vim.fn.search("\\V" .. text, "cw") > 0, text)
end

---@param method vim.lsp.protocol.Method.ClientToServer.Request
---@param more? table
---@return any
local function ask(method, more)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local answer = assert(vim.lsp.get_clients({ bufnr = 0 })[1]:request_sync(method, params, 60000, vim.fn.bufnr()))
  assert(not answer.err, vim.inspect(answer.err))
  return answer.result
end

---@return vim.Diagnostic[]
local function mistakes()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
end

vim.cmd.edit(vim.fn.fnameescape(project .. "/packs/farm/main.rhai"))
wait_for("the server", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
local farm = vim.api.nvim_get_current_buf()

local typed = 'on("item.gained", |ev| print("🥕 Möhre " + ev.cuont));'
vim.api.nvim_buf_set_lines(0, -1, -1, true, { typed })
wait_for("the mistake", function() return #mistakes() == 1 end)
expect("an unsaved mistake is underlined", typed:sub(mistakes()[1].col + 1, mistakes()[1].end_col), "cuont")

go_to("cuont")
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait_for("the fix", function() return #mistakes() == 0 end)
expect("the quick fix mends it", vim.fn.getline("$"), (typed:gsub("cuont", "count")))

go_to("item.gained")
expect("hover has the host's words", ask("textDocument/hover").contents.value:match("has been given"), "has been given")

vim.o.virtualedit = "onemore"
vim.api.nvim_buf_set_lines(0, -1, -1, true, { 'on("shop.bought", |ev| { give("ö", ev.' })
vim.cmd("normal! G$l")
local offered = ask("textDocument/completion")
expect("an unfinished line is completed", { offered[1].label, offered[2].label }, { "item", "price" })
local help = assert(vim.lsp.util.convert_signature_help_to_markdown_lines(ask("textDocument/signatureHelp"), "rhai"))
expect("signature help names the call", help[2], "give(id: string, n: int)")
vim.api.nvim_buf_set_lines(0, -2, -1, true, {})

go_to("base:wood")
local files = {}
for _, location in ipairs(ask("textDocument/references", { context = { includeDeclaration = true } })) do
  files[vim.uri_to_fname(location.uri):sub(#project + 2)] = true
end
expect("references cross packs", { files["packs/base/main.rhai"], files["packs/farm/main.rhai"] }, { true, true })

local symbols = vim.tbl_map(function(symbol) return symbol.name end, ask("textDocument/documentSymbol"))
expect("the outline has the handlers", vim.tbl_contains(symbols, "on item.gained"), true)

vim.lsp.buf.definition()
wait_for("the jump", function() return vim.api.nvim_get_current_buf() ~= farm end)
expect("go to definition crosses packs", { vim.fn.expand("%:p"), vim.fn.expand("<cword>") }, { project .. "/packs/base/main.rhai", "wood" })

local manifest = project .. "/packs/quests/pack.ron"
vim.fn.writefile({ "(id: " }, manifest)
wait_for("the broken manifest", function() return #vim.diagnostic.get(vim.fn.bufadd(manifest)) > 0 end)
expect("another program's save is followed", vim.diagnostic.get(vim.fn.bufadd(manifest))[1].source, "rekindle")
