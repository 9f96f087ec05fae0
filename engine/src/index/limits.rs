//! The limit on nesting, which keeps every recursive walk of a file within its stack.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::Mode;

pub(super) const MAX_DEPTH: u32 = 1000;

/// Whether `text` nests past the limit or past this many `brackets`, as far as its tokens show.
///
/// This runs before a large file is parsed, because the tree of a few megabytes of `(` or `a+`
/// would take gigabytes to build and overflow the stack to free. Lowering then counts exactly.
pub(crate) fn nests_too_deeply(text: &str, brackets: u32) -> bool {
    let mut lexer = ruff_python_parser::lexer::lex(text, Mode::Module);
    // For each open bracket, how many operators its current operand has had.
    let mut chains = vec![0];
    loop {
        let token = lexer.next_token();
        let (depth, Some(chain)) = (chains.len(), chains.last_mut()) else { return false };
        match token {
            TokenKind::EndOfFile => return false,
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                *chain += 1;
                chains.push(0);
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace if depth > 1 => _ = chains.pop(),
            TokenKind::Comma
            | TokenKind::Newline
            | TokenKind::Semi
            | TokenKind::And
            | TokenKind::Or => *chain = 0,
            TokenKind::Lambda
            | TokenKind::Else
            | TokenKind::Not
            | TokenKind::Await
            | TokenKind::Yield => *chain += 1,
            token if token.is_operator() => *chain += 1,
            _ => {}
        }
        // Some operators, such as comparisons, do not nest, so a chain is given room.
        if chains.len() > brackets as usize
            || chains.last().is_some_and(|&chain| chain > 8 * MAX_DEPTH)
        {
            return true;
        }
    }
}
