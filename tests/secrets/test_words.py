import unicodedata

import pytest

from engram_md.secrets.mask import MASK, mask

# `§` stands for the value.
PASSWORDS = """
Staging-Passwort: §
Das Datenbankpasswort lautet §.
Das Kennwort für den Server ist „§“.
Das Passwort\u00a0ist jetzt §
DB_PASSWORT=§
senha_admin = "§"
const senhaBanco = '§';
{"contrasena": "§"}
**Contraseña:** §
La contraseña de la base de datos es §.
A senha do banco é §
Le mot de passe est « § ».
Mot de passe admin\u00a0: §
MOT_DE_PASSE=§
motDePasse: "§"
La password del database è §
Het wachtwoord is §
Lösenordet är §
Salasana on §
Parool on §
Lykilorð: §
Nenosiri: §
Kode sandi: §
पासवर्ड है §
Hasło do bazy to §
Veritabanı şifresi: §
ŞİFRE: §
Mật khẩu là §
Kata sandi: §
Пароль от тестовой базы — §
Пароль администратора: §
ПАРОЛЬ=§
Κωδικός πρόσβασης: §
הסיסמה היא §
كلمة المرور هي §
पासवर्ड: §
รหัสผ่านคือ §
测试库密码：§
数据库密码是§，请保密
密码已改为 §。
密碼＝§
検証環境のパスワードは「§」です
パスワード（本番）：\u3000§
passwordは§です
비밀번호는 §입니다
| Passwort | `Wq7§` |
""".strip().split("\n")
GENERATED = """
Das Passwort wurde auf § geändert.
डेटाबेस का पासवर्ड § है
密码§
La clave es §
mdp : §
El secreto es §
Zugangsdaten: admin / §
API-Schlüssel: §
Clé d'API : §
La chave de acesso é §
Ключ API: §
APIキーは§です
访问令牌：§
Der Token ist §
El token de acceso es §
Токен бота: §
API key 是 §
""".strip().split("\n")
ORDINARY = """
Das Passwort ist mindestens 12 Zeichen lang.
Das Passwort steht in Vault unter prod2024.
Passwortrichtlinie: ISO27001a
Passwort-Hash: bcrypt12x
Das Passwort wird mit PBKDF2WithHmacSHA256 gehasht.
DB_PASSWORT=$DB_PASSWORT
DB_PASSWORT=dein_passwort
passwort = eingabe.strip()
"password": "Contraseña"
La contraseña es obligatoria desde v2.3.
La clave es user123.
Clave primaria: 550e8400-e29b-41d4-a716-446655440000
Clé publique : Zk3Jq8Lw0Xv7Tb2Nc9Hs4Rd6
Le mot de passe est haché avec argon2id.
Ele desenha: figura12
senha_url = "login2fa/reset"
The enclave is Zk3Jq8Lw0Xv7Tb2Nc9Hs4Rd6
Set the password on server01 first.
Пароль: 8-символьный
Пароль хранится в Vault, см. SEC-1234.
Включено: Zk3Jq8Lw0Xv7Tb2Nc9Hs4Rd6
密码：至少8个字符
密码：长度不超过128
密码是在2024年改的
密码算法为SM4GCM128
パスワードはArgon2idでハッシュ化する
パスワードは1Passwordに保存する
비밀번호는 8자 이상이어야 합니다
암호화: AES256GCM
""".strip().split("\n")


@pytest.mark.parametrize("value", ["hunter22", "Wq7tbz93Kd2x", "Секрет2024", "Größe123"])
def test_a_password_is_found_under_the_words_of_other_languages(value):
    for line in PASSWORDS:
        assert mask(line.replace("§", value)) == line.replace("Wq7§", "§").replace("§", MASK)


@pytest.mark.parametrize("line", GENERATED)
def test_a_generated_value_needs_less_to_mark_it(line):
    assert mask(line.replace("§", "Wq7tbz93Kd2xLp0v")) == line.replace("§", MASK)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("密码：§。", "春眠不觉晓2024"),
        ("パスワードは§です", "ひみつのことば123"),
        ("DB_PASSWORD=§", "ひみつのことば"),
        ("パスワード：§", "ひみつ99!x"),
        ("密码：§", "Ｗｑ７ｔｂｚ９３"),
        ("DB_PASSWORD=§", "секретик"),
        ('пароль = "§"', "секретик"),
        (unicodedata.normalize("NFD", "Contraseña: §"), "hunter22"),
    ],
)
def test_a_value_in_another_script_is_masked_whole(line, value):
    assert mask(line.replace("§", value)) == line.replace("§", MASK)


@pytest.mark.parametrize("line", ORDINARY)
def test_an_ordinary_sentence_stays(line):
    assert mask(line) == line
