-- Renames a class and then a module of h11 through Neovim's own client. `.ci/integrations` runs it.

local function wait(what, condition)
  assert(vim.wait(20000, condition, 20), "timed out waiting for " .. what)
end

local function attach()
  if vim.lsp.config then
    vim.lsp.config("renym", { cmd = { "renym", "lsp" }, filetypes = { "python" }, root_markers = { ".git" } })
    vim.lsp.enable("renym")
  else
    local client = vim.lsp.start_client({ name = "renym", cmd = { "renym", "lsp" }, root_dir = vim.fn.getcwd() })
    vim.api.nvim_create_autocmd("FileType", {
      pattern = "python",
      callback = function(event) vim.lsp.buf_attach_client(event.buf, client) end,
    })
  end
end

local function rename(word, new_name)
  assert(vim.fn.search(word, "w") > 0, word .. " is not in the buffer")
  vim.lsp.buf.rename(new_name)
  wait(new_name, function() return vim.fn.search("\\<" .. new_name .. "\\>", "nw") > 0 end)
end

local ok, failure = pcall(function()
  attach()
  vim.cmd("edit h11/_connection.py")
  wait("the server", function()
    local _, client = next((vim.lsp.get_clients or vim.lsp.get_active_clients)())
    return client and client.initialized
  end)
  -- An unsaved use, with characters of more than one byte before the name.
  vim.api.nvim_buf_set_lines(0, -1, -1, false, { '_ = ("🐍é", ReceiveBuffer)' })
  rename('é", \\zsReceiveBuffer', "InputBuffer")
  assert(vim.fn.getline("$") == '_ = ("🐍é", InputBuffer)', vim.fn.getline("$"))
  vim.cmd("silent wall")
  rename("from \\.\\zs_receivebuffer", "_buffer")
  vim.cmd("silent wall")
end)
if not ok then
  io.stderr:write(failure .. "\n")
end
vim.cmd(ok and "qall!" or "cquit")
