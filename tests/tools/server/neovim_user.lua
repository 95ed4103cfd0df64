-- Does what a user would in Neovim, and prints what it saw as JSON. test_neovim.py judges that.

local PATIENCE = 20000 -- milliseconds; no step takes so long unless it has failed
local seen = {}

local function wait_for(what, condition)
  assert(vim.wait(PATIENCE, condition, 10), "gave up waiting for " .. what)
end

local function lines(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
end

local function marks()
  return vim.tbl_map(function(mark)
    return { code = mark.code, start = { mark.lnum, mark.col }, ["end"] = { mark.end_lnum, mark.end_col } }
  end, vim.diagnostic.get(0))
end

vim.cmd.edit("run.yaml")
local config = vim.api.nvim_get_current_buf()
wait_for("the server", function()
  return #vim.lsp.get_clients({ bufnr = config }) > 0
end)
local client = vim.lsp.get_clients({ bufnr = config })[1]
seen.root = client.root_dir

vim.fn.append("$", "data: {name: 🚀é, batch_sise: 2}")
wait_for("a mark", function()
  return #marks() > 0
end)
seen.marks = marks()

vim.fn.search("batch_sise")
vim.lsp.buf.code_action({ apply = true })
wait_for("the mark to go", function()
  return #marks() == 0
end)
seen.mended, seen.marks_left = lines(config), marks()

vim.fn.search("^lr")
vim.lsp.buf.hover()
wait_for("the hover's window", function()
  return vim.b.lsp_floating_preview ~= nil
end)
seen.hover = table.concat(lines(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview)), "\n")

vim.lsp.buf.definition()
wait_for("the jump", function()
  return vim.api.nvim_get_current_buf() ~= config
end)
seen.definition = { file = vim.api.nvim_buf_get_name(0), line = vim.api.nvim_get_current_line() }

-- A script has no insert mode, and so no menu to read.
vim.cmd.buffer(config)
vim.fn.append("$", "precision: ")
local place = { textDocument = { uri = vim.uri_from_bufnr(config) }, position = { line = 3, character = 11 } }
local reply = assert(client:request_sync("textDocument/completion", place, PATIENCE, config))
seen.offers = vim.tbl_map(function(item)
  return item.label
end, reply.result.items)

client:stop()
wait_for("the server to end", function()
  return vim.lsp.get_client_by_id(client.id) == nil
end)
io.stdout:write(vim.json.encode(seen))
